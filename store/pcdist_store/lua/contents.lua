-- Which files may be deleted. `keep_content` and `drop_content`, in common.lua, tie a file to its record.
--
--   contents:place          string  the service's folder among the files, or `redis`
--   contents:loose          set     the names of files that may have no record, each PLACE/KIND.ID.TOKEN
--   contents:writing:TOKEN  string  the lease of the one who writes the files with that token

local BATCH = 100

-- Returns the place. From now on, earlier releases refuse this Redis.
function commands.claim(place, format)
  call('SET', 'contents:place', place, 'NX')
  call('SET', 'pcdist:format', math.max(call('GET', 'pcdist:format') or 0, format))
  return call('GET', 'contents:place')
end

function commands.unclaim(place)
  if call('GET', 'contents:place') == place then call('DEL', 'contents:place') end
end

-- The names follow.
function commands.reserve(lease, seconds)
  call('SET', lease, 1, 'EX', seconds)
  for at = 4, #ARGV do call('SADD', 'contents:loose', ARGV[at]) end
end

-- Returns the token of a file of ours that no record names. Whatever else lies in the store is never touched.
local function unrecorded_token(name)
  local place, kind, id, token = name:match('^(%x+)/([%w-]+)%.(%x+)%.(%x+)$')
  return place == call('GET', 'contents:place') and call('HGET', kind .. ':' .. id, 'file') ~= name and token
end

-- The names follow.
function commands.suspect()
  for at = 2, #ARGV do
    if unrecorded_token(ARGV[at]) then call('SADD', 'contents:loose', ARGV[at]) end
  end
end

-- Returns files that can never get a record any more, since their lease has ended.
function commands.unrecorded()
  local names = {}
  for _, name in ipairs(call('SMEMBERS', 'contents:loose')) do
    local token = unrecorded_token(name)
    if not token then
      call('SREM', 'contents:loose', name)
    elseif call('EXISTS', 'contents:writing:' .. token) == 0 then
      table.insert(names, name)
      if #names == BATCH then break end
    end
  end
  return names
end

-- Returns the keys of the objects of a kind that lack a field.
function commands.lacking(kind, field)
  local keys = {}
  for _, id in ipairs(call('ZRANGE', 'index:' .. kind, 0, -1)) do
    if call('HEXISTS', kind .. ':' .. id, field) == 0 then table.insert(keys, kind .. ':' .. id) end
  end
  return keys
end

function commands.measure(key, digest, size)
  if call('HGET', key, 'digest') == digest then call('HSET', key, 'bytes', size) end
end

function commands.move(key, digest, ...)
  if call('HGET', key, 'digest') == digest and call('HEXISTS', key, 'file') == 0 then keep_content(key, ...) end
end
