-- Immutable objects. `key` is KIND:ID, such as circuit:3fa1...
--
--   KIND:ID          hash        details (JSON), name, created_at, digest; for each file that it came from,
--                                `upload:TOKEN` with its name and warnings (JSON), and `named:NAME` with that token
--   KIND:ID:data     list        the chunks of the encoded object
--   KIND:ID:needed   set         the unfinished jobs that read it
--   index:KIND       sorted set  ids by time of creation

-- Returns whether the object is new. It keeps the first name that it is given.
function commands.put(kind, id, name, token, upload, details, digest, staging, count, last)
  local key = kind .. ':' .. id
  local new = call('EXISTS', key) == 0
  if new then
    install(key .. ':data', staging, count, last)
    call('HSET', key, 'details', details, 'created_at', now, 'digest', digest)
    call('ZADD', 'index:' .. kind, now, id)
  else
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
