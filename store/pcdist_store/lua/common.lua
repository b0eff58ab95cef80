-- The start of every script.

local call = redis.call
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6
local commands = {}

-- A command gets its first arguments by name. Lua's stack is small, so it reads a long tail from ARGV.
local function dispatch()
  return commands[ARGV[1]](unpack(ARGV, 2, math.min(#ARGV, 20)))
end

-- A number rounded up, in digits. Redis 7.2 would write a round one as 1e+9, and then refuse it as no integer.
local function whole(number)
  return string.format('%.0f', math.ceil(number))
end

-- Moves a blob into place: the `count` chunks in the list `staging`, and the last one.
local function install(target, staging, count, last)
  if call('LLEN', staging) ~= tonumber(count) then error('the staged chunks have expired') end
  if tonumber(count) > 0 then
    call('RENAME', staging, target)
    call('PERSIST', target)
  end
  call('RPUSH', target, last)
end

-- Returns how many members an index has, and a page of them, newest first. `pick` maps a member, or drops it.
local function page(index, offset, limit, pick)
  if not pick then return {call('ZCARD', index), call('ZREVRANGE', index, offset, whole(offset + limit - 1))} end
  local total, items = 0, {}
  for _, member in ipairs(call('ZREVRANGE', index, 0, -1)) do
    local item = pick(member)
    if item then
      total = total + 1
      if total > tonumber(offset) and #items < tonumber(limit) then table.insert(items, item) end
    end
  end
  return {total, items}
end

-- A file is left to the collector, as contents.lua explains. A full Redis lets a script write once it has deleted.
local function drop_content(key)
  call('UNLINK', key .. ':data')
  local file = call('HGET', key, 'file')
  if file then call('SADD', 'contents:loose', file) end
end

-- Gives a record its content: a `file` that was written under the lease `staging`, or else staged chunks.
local function keep_content(key, size, file, staging, count, last)
  if file ~= '' and call('DEL', staging) == 0 then error('the lease of the file has run out') end
  drop_content(key)
  if file == '' then
    install(key .. ':data', staging, count, last)
  else
    call('HSET', key, 'file', file)
    call('SREM', 'contents:loose', file)
  end
  call('HSET', key, 'bytes', size)
end

local function remove_object(key)
  local kind, id = key:match('(.*):(.*)')
  drop_content(key)
  call('UNLINK', key)
  call('ZREM', 'temporary', key)
  return call('ZREM', 'index:' .. kind, id)
end

-- Keeps an event for each receiver of webhooks, as outbox.lua explains. `data` is JSON.
local announced = 0
local function announce(type, data)
  -- The events of one step are due in their order.
  announced = announced + 1
  local event = string.format('{"type":"%s","timestamp":%.6f,"data":%s}', type, now, data)
  local receivers = call('ZRANGEBYSCORE', 'outbox', now, '+inf', 'WITHSCORES')
  for at = 1, #receivers, 2 do
    call('ZADD', 'outbox:' .. receivers[at], now + announced * 1e-6, event)
    call('EXPIREAT', 'outbox:' .. receivers[at], whole(receivers[at + 1]))
  end
end
