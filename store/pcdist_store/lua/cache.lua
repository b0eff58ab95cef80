-- A cache of bounded size, which drops what was used longest ago.
--
--   cache:entry:KEY   list        the chunks of a value
--   cache:used        sorted set  keys by time of last use
--   cache:sizes       hash        bytes by key
--   cache:bytes       number      their sum

local ENTRY_OVERHEAD = 400
local TOUCH_SECONDS = 60

local function drop(key)
  local size = call('HGET', 'cache:sizes', key)
  if not size then return end
  call('UNLINK', 'cache:entry:' .. key)
  call('ZREM', 'cache:used', key)
  call('HDEL', 'cache:sizes', key)
  call('DECRBY', 'cache:bytes', size)
end

function commands.put(key, bytes, bound, staging, count, last)
  local size = bytes + ENTRY_OVERHEAD
  if size > tonumber(bound) then return call('UNLINK', staging) end
  drop(key)
  while (call('GET', 'cache:bytes') or 0) + size > tonumber(bound) do
    drop(call('ZRANGE', 'cache:used', 0, 0)[1])
  end
  install('cache:entry:' .. key, staging, count, last)
  call('ZADD', 'cache:used', now, key)
  call('HSET', 'cache:sizes', key, size)
  call('INCRBY', 'cache:bytes', size)
end

-- Returns whether the key is there. Each write costs a disk flush, so a use is noted only now and then.
function commands.touch(key)
  local used = call('ZSCORE', 'cache:used', key)
  if used and now - used > TOUCH_SECONDS then redis.pcall('ZADD', 'cache:used', now, key) end
  return used and 1 or 0
end
