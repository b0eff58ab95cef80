-- The start of every script.

local call = redis.call
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6
local commands = {}

-- A command gets its first arguments by name. Lua's stack is small, so it reads a long tail from ARGV.
local function dispatch()
  return commands[ARGV[1]](unpack(ARGV, 2, math.min(#ARGV, 20)))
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
  if not pick then return {call('ZCARD', index), call('ZREVRANGE', index, offset, offset + limit - 1)} end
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

local function remove_object(key)
  local kind, id = key:match('(.*):(.*)')
  call('UNLINK', key, key .. ':data')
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
    call('EXPIREAT', 'outbox:' .. receivers[at], math.ceil(receivers[at + 1]))
  end
end
