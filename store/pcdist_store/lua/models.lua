-- Named models. This follows jobs.lua. JSON is joined as text, since cjson would round its numbers.
--
--   index:model            sorted set  names by time of creation
--   model:NAME             hash        created_at, the last number given out, and the settings
--   model:NAME:versions    sorted set  the numbers; model:NAME:filed has those that still have their files
--   model:NAME:version:N   hash        job, at, circuit, dataset, `files` (keys), and as JSON `night`, `record`, `check`
--   model:NAME:aliases     hash        each alias's number; model:NAME:previous has the one before
--   model:NAME:moves       sorted set  JSON, by time
--   KIND:ID:versions       set         the versions that hold the object, each NAME@N
--   unkept                 set         the keys of objects that `keep` has dropped, while a job still needs them

local function model(name, part)
  return 'model:' .. name .. (part and ':' .. part or '')
end

local function version(name, number)
  return model(name, 'version:' .. number)
end

local function joined(...)
  local members = {}
  for _, object in ipairs({...}) do table.insert(members, object:sub(2, -2)) end
  return '{' .. table.concat(members, ',') .. '}'
end

local function array(items)
  return '[' .. table.concat(items, ',') .. ']'
end

-- The number that an alias, `latest` or a number stands for, or false.
local function resolve(name, which)
  if which == 'latest' then return call('ZREVRANGE', model(name, 'versions'), 0, 0)[1] or false end
  if call('ZSCORE', model(name, 'versions'), which) then return which end
  return call('HGET', model(name, 'aliases'), which)
end

-- Maps each number to the list of its aliases.
local function aliases(name)
  local flat, found = call('HGETALL', model(name, 'aliases')), {}
  for at = 1, #flat, 2 do
    found[flat[at + 1]] = found[flat[at + 1]] or {}
    table.insert(found[flat[at + 1]], '"' .. flat[at] .. '"')
  end
  return found
end

local function described(name, number, aliased)
  local record, check = unpack(call('HMGET', version(name, number), 'record', 'check'))
  local filed = call('ZSCORE', model(name, 'filed'), number) and 'true' or 'false'
  local names = array(aliased[number] or {})
  return joined(record, '{"has_files":' .. filed .. ',"aliases":' .. names .. ',"check":' .. check .. '}')
end

-- Returns the keys of the objects that the version held.
local function let_go(name, number)
  local keys = {}
  if call('ZREM', model(name, 'filed'), number) == 0 then return keys end
  for key in call('HGET', version(name, number), 'files'):gmatch('%S+') do
    call('SREM', key .. ':versions', name .. '@' .. number)
    table.insert(keys, key)
  end
  return keys
end

local function apply_keep(name)
  local keep = tonumber(call('HGET', model(name), 'keep'))
  if keep then
    local aliased = aliases(name)
    for _, number in ipairs(call('ZREVRANGE', model(name, 'filed'), 0, -1)) do
      if not aliased[number] then
        keep = keep - 1
        for _, key in ipairs(keep < 0 and let_go(name, number) or {}) do call('SADD', 'unkept', key) end
      end
    end
  end
  for _, key in ipairs(call('SMEMBERS', 'unkept')) do
    if call('EXISTS', key .. ':versions') == 1 or call('EXISTS', key .. ':needed') == 0 then
      call('SREM', 'unkept', key)
      if call('EXISTS', key .. ':versions') == 0 then remove_object(key) end
    end
  end
end

-- Without a `number`, the alias is removed.
local function move(name, alias, number, id)
  local previous = call('HGET', model(name, 'aliases'), alias)
  if previous == number then return end
  if number then call('HSET', model(name, 'aliases'), alias, number) else call('HDEL', model(name, 'aliases'), alias) end
  if previous then call('HSET', model(name, 'previous'), alias, previous) end
  local entry = string.format('{"alias":"%s","version":%s,"previous":%s,"at":%.6f,"job":%s}',
    alias, number or 'null', previous or 'null', now, id and '"' .. id .. '"' or 'null')
  call('ZADD', model(name, 'moves'), now, entry)
  announce('alias.moved', joined('{"model":"' .. name .. '"}', entry))
end

local function remove_version(name, number)
  let_go(name, number)
  call('UNLINK', version(name, number))
  call('ZREM', model(name, 'versions'), number)
end

-- Whether the baseline and the alias are as they were when the push was accepted.
local function is_current(name, push)
  if (call('HGET', model(name, 'aliases'), push.promote) or '0') ~= push.expected then return false end
  if push.baseline == '' then return call('EXISTS', model(name, 'versions')) == 0 end
  local number = resolve(name, push.against)
  return number and call('HGET', version(name, number), 'job') == push.baseline
end

-- Adds the version, promotes it and ends its job, all or nothing. A job that has ended adds none.
function commands.add(id, name, options, record, night, check, alarm)
  if not is_unfinished(id) then return end
  local push = cjson.decode(options)
  local wanted = push.passed and push.promote ~= ''
  local promoted = wanted and is_current(name, push) or false
  call('HSETNX', model(name), 'created_at', now)
  call('ZADD', 'index:model', 'NX', now, name)
  if push.keep ~= '' then call('HSET', model(name), 'keep', push.keep) end
  local number = tostring(call('HINCRBY', model(name), 'last', 1))
  local entry = string.format('{"version":%s,"promoted":%s}', number, tostring(promoted))
  record = joined(entry, record, '{"stale":' .. tostring(wanted and not promoted) .. '}')
  call('HSET', version(name, number), 'job', id, 'at', now, 'circuit', push.circuit, 'dataset', push.dataset,
    'files', push.files, 'record', record, 'night', joined(entry, night), 'check', check)
  for _, index in ipairs({'versions', 'filed'}) do call('ZADD', model(name, index), number, number) end
  for key in push.files:gmatch('%S+') do call('SADD', key .. ':versions', name .. '@' .. number) end
  if promoted then move(name, push.promote, number, id) end
  if alarm ~= '' then announce('check.exceeded', joined('{"version":' .. number .. '}', alarm)) end
  finish(id, 'succeeded')
  apply_keep(name)
  call('HSET', job(id), 'result', described(name, number, aliases(name)), 'seconds', push.seconds)
end

-- Returns the number, whether it has its files, its job, its circuit and its dataset.
function commands.resolve(name, which)
  local number = resolve(name, which)
  if not number then return end
  local filed = call('ZSCORE', model(name, 'filed'), number) and 1 or 0
  return {number, filed, unpack(call('HMGET', version(name, number), 'job', 'circuit', 'dataset'))}
end

function commands.version(name, which)
  local number = resolve(name, which)
  return number and described(name, number, aliases(name))
end

function commands.versions(name, offset, limit)
  local total, items = unpack(page(model(name, 'versions'), offset, limit))
  local aliased = aliases(name)
  for at, number in ipairs(items) do items[at] = described(name, number, aliased) end
  return {total, array(items)}
end

function commands.moves(name, offset, limit)
  local total, items = unpack(page(model(name, 'moves'), offset, limit))
  return {total, array(items)}
end

function commands.timeline(name, offset, limit)
  local total, nights = unpack(page(model(name, 'versions'), offset, limit))
  local since = #nights > 0 and call('HGET', version(name, nights[#nights]), 'at') or '+inf'
  for at, number in ipairs(nights) do nights[at] = call('HGET', version(name, number), 'night') end
  local moves = call('ZREVRANGEBYSCORE', model(name, 'moves'), '+inf', since)
  return '{"total":' .. total .. ',"nights":' .. array(nights) .. ',"moves":' .. array(moves) .. '}'
end

-- Returns its fields and its aliases, each as names and values in turn, its count of versions, and its last night.
function commands.model(name)
  if call('EXISTS', model(name)) == 0 then return end
  local latest = resolve(name, 'latest')
  return {call('HGETALL', model(name)), call('HGETALL', model(name, 'aliases')),
    call('ZCARD', model(name, 'versions')), latest and call('HGET', version(name, latest), 'night')}
end

function commands.models(offset, limit)
  local total, items = unpack(page('index:model', offset, limit))
  for at, name in ipairs(items) do items[at] = {name, commands.model(name)} end
  return {total, items}
end

-- The settings follow as names and values. An empty value removes one.
function commands.configure(name, ...)
  if call('EXISTS', model(name)) == 0 then return end
  local flat = {...}
  for at = 1, #flat, 2 do
    if flat[at + 1] == '' then call('HDEL', model(name), flat[at]) else call('HSET', model(name), flat[at], flat[at + 1]) end
  end
  apply_keep(name)
end

-- Returns a refusal and its subject, or nothing.
function commands.move(name, alias, which, expected)
  local current = call('HGET', model(name, 'aliases'), alias) or '0'
  local number = resolve(name, which == 'previous' and call('HGET', model(name, 'previous'), alias) or which)
  if not number then return {'absent', which} end
  if expected ~= '' and expected ~= current then return {'moved', current} end
  if not call('ZSCORE', model(name, 'filed'), number) then return {'dropped', number} end
  move(name, alias, number)
  apply_keep(name)
end

function commands.remove_alias(name, alias, expected)
  local current = call('HGET', model(name, 'aliases'), alias)
  if not current then return {'absent', alias} end
  if expected ~= '' and expected ~= current then return {'moved', current} end
  move(name, alias, false)
  apply_keep(name)
end

function commands.remove_version(name, which)
  local number = resolve(name, which)
  if not number then return {'absent', which} end
  local names = aliases(name)[number]
  if names then return {'aliased', names[1]:sub(2, -2)} end
  remove_version(name, number)
end

function commands.remove_model(name)
  if call('EXISTS', model(name)) == 0 then return {'absent', ''} end
  local alias = call('HKEYS', model(name, 'aliases'))[1]
  if alias then return {'aliased', alias} end
  for _, number in ipairs(call('ZRANGE', model(name, 'versions'), 0, -1)) do remove_version(name, number) end
  call('UNLINK', model(name), model(name, 'previous'), model(name, 'moves'))
  call('ZREM', 'index:model', name)
end
