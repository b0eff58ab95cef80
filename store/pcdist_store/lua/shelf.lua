-- Immutable objects. `key` is KIND:ID, such as circuit:3fa1...
--
--   KIND:ID          hash        details (JSON), name, created_at; the content's digest, bytes and `file`; for each
--                                upload, `upload:TOKEN` with its name and warnings (JSON), and `named:NAME` with that token
--   KIND:ID:data     list        the chunks of the content, unless it has a file
--   KIND:ID:needed   set         the unfinished jobs that read it
--   index:KIND       sorted set  ids by time of creation

-- Time enough for the request that stores a temporary object to start the job that needs it.
local GRACE_SECONDS = 60

-- Returns whether the object is new, or nothing if it is and no content came. It keeps its first name, and its first
-- content unless that is `damaged`. It is `temporary`, as jobs.lua explains, until it is once stored otherwise.
function commands.put(kind, id, temporary, name, token, upload, details, digest, damaged, size, file, staging, count, last)
  local key = kind .. ':' .. id
  local new = call('EXISTS', key) == 0
  if new and not size then return end
  if new or damaged == '1' then
    keep_content(key, size, file, staging, count, last)
    call('HSET', key, 'details', details, 'digest', digest)
    call('HSETNX', key, 'created_at', now)
    call('ZADD', 'index:' .. kind, 'NX', now, id)
  elseif staging then
    call('UNLINK', staging)
  end
  if temporary == '0' then
    call('ZREM', 'temporary', key)
  elseif new or call('ZSCORE', 'temporary', key) then
    call('ZADD', 'temporary', 'GT', now + GRACE_SECONDS, key)
  end
  call('HSET', key, 'upload:' .. token, upload)
  if name ~= '' then
    call('HSETNX', key, 'name', name)
    call('HSET', key, 'named:' .. name, token)
  end
  return new and 1 or 0
end

-- Returns how many objects have the name, or any if that is empty, and a page of their ids or upload ids.
function commands.page(kind, name, offset, limit)
  return page('index:' .. kind, offset, limit, name ~= '' and function(id)
    local first, token = unpack(call('HMGET', kind .. ':' .. id, 'name', 'named:' .. name))
    return first == name and id or token and id .. '-' .. token
  end)
end

-- Returns 1 if it is deleted, 0 if it was absent, or else the versions that hold it, or a job that needs it.
function commands.delete(kind, id)
  local key = kind .. ':' .. id
  if call('EXISTS', key .. ':versions') == 1 then return call('SMEMBERS', key .. ':versions') end
  return call('SRANDMEMBER', key .. ':needed') or remove_object(key)
end
