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
