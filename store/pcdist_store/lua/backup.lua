-- Reads keys of any name as plain values, which any Redis can take back.

local READ = {
  string = function(key) return {call('GET', key)} end,
  list = function(key) return call('LRANGE', key, 0, -1) end,
  hash = function(key) return call('HGETALL', key) end,
  set = function(key) return call('SMEMBERS', key) end,
  zset = function(key) return call('ZRANGE', key, 0, -1, 'WITHSCORES') end,
}
-- What can be made again, or belongs to the running processes or to this one store. Contents are read by their records.
local PASSING = {
  '^cache:', '^staging:', '^_kombu', '^unacked', '^wake%-ups', '^pcdist:format$', '^contents:', '^[%w-]+:%x+:data$',
}

local function is_passing(key)
  for _, pattern in ipairs(PASSING) do
    if key:find(pattern) then return true end
  end
end

-- Returns the key, its type, when it expires and its items, or nothing if it is gone.
function commands.read(key)
  local kind = call('TYPE', key).ok
  if kind ~= 'none' then return {key, kind, call('PEXPIRETIME', key), READ[kind](key)} end
end

-- Reads what changes, at one moment. Finished jobs, which expire, do not, and are only named.
function commands.snapshot()
  local records, expiring = {}, {}
  for _, key in ipairs(call('KEYS', '*')) do
    if is_passing(key) then
    elseif call('PTTL', key) >= 0 then table.insert(expiring, key)
    else table.insert(records, commands.read(key)) end
  end
  return {records, expiring}
end
