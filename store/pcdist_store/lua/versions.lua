-- A model's versions, its baseline and its files. This follows jobs.lua. JSON is joined as text, since cjson would round its numbers.
--
--   index:model            sorted set  names by time of creation
--   model:NAME             hash        created_at, the last number given out, and as JSON the settings and `refusal`
--   model:NAME:versions    sorted set  the numbers; model:NAME:filed has those that still have their files
--   model:NAME:version:N   hash        job, at, date, circuit, dataset, digest, `files` (keys), `worn` if its check found
--                                      wear, `accepted` (1, or 0 once taken out), `on_trial` if only its
--                                      promotion by hand accepted it, and as JSON `night`, `record`, `check`
--   model:NAME:runs        sorted set  the accepted versions that have rows or a digest, by date; model:NAME:worn has
--                                      those of them that are `worn`, and model:NAME:logs the version of each dataset
--   model:NAME:aliases     hash        each alias's number; model:NAME:previous has the one before
--   model:NAME:moves       sorted set  JSON, by time
--   model:NAME:refusals    list        JSON, newest first
--   KIND:ID:versions       set         the versions that hold the object, each NAME@N

local BASELINE_RUNS = 20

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

local function has_files(name, number)
  return call('ZSCORE', model(name, 'filed'), number) and true or false
end

-- `part` is `record` or `night`.
local function entry(name, number, part)
  local stored, accepted = unpack(call('HMGET', version(name, number), part, 'accepted'))
  return joined(stored, '{"accepted":' .. tostring(accepted == '1') .. '}')
end

local function described(name, number, aliased)
  return joined(entry(name, number, 'record'), '{"has_files":' .. tostring(has_files(name, number))
    .. ',"aliases":' .. array(aliased[number] or {}) .. ',"check":' .. call('HGET', version(name, number), 'check') .. '}')
end

local function files(name, number)
  return {number, has_files(name, number) and 1 or 0,
    unpack(call('HMGET', version(name, number), 'job', 'circuit', 'dataset', 'digest'))}
end

-- Runs of one date stand in the order of their numbers.
local function padded(number)
  return ('0'):rep(15 - #number) .. number
end

local function runs(name, from, to)
  local numbers = call('ZRANGE', model(name, 'runs'), from, to)
  for at, number in ipairs(numbers) do numbers[at] = number:match('[1-9]%d*$') end
  return numbers
end

local function baseline(name)
  return runs(name, -BASELINE_RUNS, -1)
end

-- The runs since the baseline began, or since wear was last accepted. The first few are the model's first state.
local function earliest(name)
  local worn = call('ZREVRANGE', model(name, 'worn'), 0, 0)[1]
  local from = worn and call('ZRANK', model(name, 'runs'), worn) or 0
  return runs(name, from, from + BASELINE_RUNS - 1)
end

local function has_digest(name, number)
  return call('HEXISTS', version(name, number), 'digest') == 1
end

local function is_usable(name, number)
  return has_files(name, number) or has_digest(name, number)
end

local function accept(name, number)
  call('HSET', version(name, number), 'accepted', 1)
  local dataset, date, at, worn = unpack(call('HMGET', version(name, number), 'dataset', 'date', 'at', 'worn'))
  if dataset == '' or not is_usable(name, number) then return end
  -- A log that counted twice would make healthy runs seem more alike than they are.
  local twin = call('HGET', model(name, 'logs'), dataset)
  if twin and call('ZSCORE', model(name, 'runs'), padded(twin)) then return end
  call('HSET', model(name, 'logs'), dataset, number)
  call('ZADD', model(name, 'runs'), date or at, padded(number))
  if worn then call('ZADD', model(name, 'worn'), date or at, padded(number)) end
end

local function leave_baseline(name, number)
  for _, index in ipairs({'runs', 'worn'}) do call('ZREM', model(name, index), padded(number)) end
end

-- Whether a push may be compared with it: it is accepted, or else `verdicts` has its own and nobody has taken it out.
local function is_sound(name, number, verdicts)
  local accepted, night = unpack(call('HMGET', version(name, number), 'accepted', 'night'))
  if accepted then return accepted == '1' end
  return verdicts[cjson.decode(night).verdict or 'none'] or false
end

-- What a push is compared with while no alias says so. With a `part`, only versions that have it count.
local function latest_sound(name, part)
  local offset, number = 0, nil
  repeat
    number, offset = call('ZREVRANGE', model(name, 'filed'), offset, offset)[1], offset + 1
    local has_part = number and (not part or call('HGET', version(name, number), part) ~= '')
  until not number or (has_part and is_sound(name, number, {none = true, within = true}))
  return number
end

-- A model of release 0.2.0 has no baseline yet. It starts with the versions that passed or were promoted.
local function upgrade(name)
  if call('EXISTS', model(name)) == 0 or call('HEXISTS', model(name), 'has_baseline') == 1 then return end
  call('UNLINK', model(name, 'runs')) -- A script that begins by deleting may write to a Redis that is full.
  call('HSET', model(name), 'has_baseline', 1)
  local promoted = {}
  for _, move in ipairs(call('ZRANGE', model(name, 'moves'), 0, -1)) do promoted[cjson.decode(move).version] = true end
  for _, number in ipairs(call('ZRANGE', model(name, 'versions'), 0, -1)) do
    local night = cjson.decode(call('HGET', version(name, number), 'night'))
    if night.verdict == 'within' or promoted[night.version] then accept(name, number) end
  end
end

local function hold(name, number, key)
  call('SADD', key .. ':versions', name .. '@' .. number)
end

local function let_go(name, number, key)
  call('SREM', key .. ':versions', name .. '@' .. number)
  if call('ZSCORE', 'temporary', key) == 'inf' then call('ZADD', 'temporary', now, key) end
end

local function drop_files(name, number)
  if call('ZREM', model(name, 'filed'), number) == 0 then return end
  for key in call('HGET', version(name, number), 'files'):gmatch('%S+') do let_go(name, number, key) end
  if not has_digest(name, number) then leave_baseline(name, number) end
end

-- Without an `id`, the version loses its digest.
local function set_digest(name, number, id)
  local old = call('HGET', version(name, number), 'digest')
  if old then let_go(name, number, 'digest:' .. old) end
  if not id then return end
  call('HSET', version(name, number), 'digest', id)
  hold(name, number, 'digest:' .. id)
end

-- The versions whose files a roll-back or the next push needs.
local function still_wanted(name)
  local wanted = {[latest_sound(name) or ''] = true}
  for _, alias in ipairs(call('HKEYS', model(name, 'aliases'))) do
    wanted[call('HGET', model(name, 'previous'), alias) or ''] = true
  end
  local first = earliest(name)
  for _, numbers in ipairs({baseline(name), first[1] and not has_digest(name, first[1]) and first or {}}) do
    for _, number in ipairs(numbers) do wanted[number] = wanted[number] or not has_digest(name, number) end
  end
  return wanted
end

-- `keep` is the model's, unless one is given.
local function apply_keep(name, keep)
  keep = tonumber(keep or call('HGET', model(name), 'keep'))
  if keep then
    local aliased, wanted = aliases(name), still_wanted(name)
    for _, number in ipairs(call('ZREVRANGE', model(name, 'filed'), 0, -1)) do
      if not aliased[number] then
        keep = keep - 1
        if keep < 0 and not wanted[number] then drop_files(name, number) end
      end
    end
  end
  collect_temporary()
end
