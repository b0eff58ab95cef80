-- Immutable objects. `key` is KIND:ID, such as circuit:3fa1...
--
--   KIND:ID          hash        details (JSON), name, created_at; the content's digest, bytes and `file`; for each
--                                upload, `upload:TOKEN` with its name and warnings (JSON), and `named:NAME` with that token
--   KIND:ID:data     list        the chunks of the content, unless it has a file
--   KIND:ID:needed   set         the unfinished jobs that read it
--   index:KIND       sorted set  ids by time of creation

-- Returns whether the object is new, or nothing if it is and no content came. It keeps its first name, and its first
-- content unless that is `damaged`.
function commands.put(kind, id, name, token, upload, details, digest, damaged, size, file, staging, count, last)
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
  -- It is wanted again, whatever a model's `keep` has said.
  call('SREM', 'unkept', key)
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

-- Returns 1 if it is deleted, 0 if it was absent, or else a job's id or a NAME@N that needs it.
function commands.delete(kind, id)
  local key = kind .. ':' .. id
  local job = call('SRANDMEMBER', key .. ':needed')
  return job or call('SRANDMEMBER', key .. ':versions') or remove_object(key)
end
