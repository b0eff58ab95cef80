-- The commands on named models. This follows versions.lua, which has the keys.

-- Without a `number`, the alias is removed.
local function move(name, alias, number, id)
  local previous = call('HGET', model(name, 'aliases'), alias)
  if previous == number then return end
  if number then call('HSET', model(name, 'aliases'), alias, number) else call('HDEL', model(name, 'aliases'), alias) end
  if previous then call('HSET', model(name, 'previous'), alias, previous) end
  local moved = string.format('{"alias":"%s","version":%s,"previous":%s,"at":%.6f,"job":%s}',
    alias, number or 'null', previous or 'null', now, id and '"' .. id .. '"' or 'null')
  call('ZADD', model(name, 'moves'), now, moved)
  announce('alias.moved', joined('{"model":"' .. name .. '"}', moved))
end

local function remove_version(name, number)
  drop_files(name, number)
  set_digest(name, number)
  leave_baseline(name, number)
  call('UNLINK', version(name, number))
  call('ZREM', model(name, 'versions'), number)
end

-- `settings` maps names to JSON, of which null removes one.
local function configure(name, settings)
  for setting, value in pairs(settings) do
    call('HDEL', model(name), setting)
    if value ~= 'null' then call('HSET', model(name), setting, value) end
  end
end

-- Whether the number still stands for the version that this job made.
local function is_same(name, number, id)
  return number and call('HGET', version(name, number), 'job') == id
end

-- Whether all the runs that a push was given are still accepted.
local function baseline_stands(name, push)
  for number, id in pairs(push.runs) do
    if not is_same(name, number, id) or call('HGET', version(name, number), 'accepted') ~= '1' then return false end
  end
  return true
end

-- Whether the baseline and the alias are as they were when the push was accepted.
local function is_current(name, push)
  if (call('HGET', model(name, 'aliases'), push.promote) or '0') ~= push.expected then return false end
  if push.accept then return true end
  if not push.checked then return call('EXISTS', model(name, 'versions')) == 0 end
  return baseline_stands(name, push) and (push.baseline == '' or is_same(name, resolve(name, push.against), push.baseline))
end

-- Adds the version, accepts and promotes it, and ends its job, all or nothing. A job that has ended adds none.
function commands.add(name, id, options, record, night, check, alarm)
  if not is_unfinished(id) then return end
  local push = cjson.decode(options)
  local wanted = push.passed and push.promote ~= ''
  local promoted = wanted and is_current(name, push) or false
  call('HSETNX', model(name), 'created_at', now)
  call('HSET', model(name), 'has_baseline', 1)
  call('HDEL', model(name), 'refusal')
  call('ZADD', 'index:model', 'NX', now, name)
  configure(name, push.settings)
  local number = tostring(call('HINCRBY', model(name), 'last', 1))
  local head = string.format('{"version":%s,"promoted":%s}', number, tostring(promoted))
  record = joined(head, record, '{"stale":' .. tostring(wanted and not promoted) .. '}')
  call('HSET', version(name, number), 'job', id, 'at', now, 'date', push.date, 'circuit', push.circuit,
    'dataset', push.dataset, 'files', push.files, 'record', record, 'night', joined(head, night), 'check', check)
  if push.worn then call('HSET', version(name, number), 'worn', 1) end
  for _, index in ipairs({'versions', 'filed'}) do call('ZADD', model(name, index), number, number) end
  for key in push.files:gmatch('%S+') do hold(name, number, key) end
  for earlier, job_id in pairs(push.runs) do
    if push.digests[job_id] and is_same(name, earlier, job_id) then set_digest(name, earlier, push.digests[job_id]) end
  end
  set_digest(name, number, push.digests[id])
  if promoted or push.accept or (push.checked and push.passed and baseline_stands(name, push)) then accept(name, number) end
  if promoted then move(name, push.promote, number, id) end
  if alarm ~= '' then announce('check.exceeded', joined('{"version":' .. number .. '}', alarm)) end
  finish(id, 'succeeded')
  apply_keep(name)
  call('HSET', job(id), 'result', described(name, number, aliases(name)), 'seconds', push.seconds)
end

commands.refuse = note_refusal

-- With `keep` empty, it is the model's.
function commands.make_room(name, keep)
  apply_keep(name, keep ~= '' and keep)
end

function commands.configure(name, settings)
  if call('EXISTS', model(name)) == 0 then return end
  configure(name, cjson.decode(settings))
  apply_keep(name)
end

-- This and the next commands return a refusal and its subjects, or nothing.
function commands.move(name, alias, which, expected)
  local current = call('HGET', model(name, 'aliases'), alias) or '0'
  local number = resolve(name, which == 'previous' and call('HGET', model(name, 'previous'), alias) or which)
  if not number then return {'absent', which} end
  if expected ~= '' and expected ~= current then return {'moved', current} end
  if not has_files(name, number) then return {'dropped', number} end
  move(name, alias, number)
  if call('HGET', version(name, number), 'accepted') ~= '1' then call('HSET', version(name, number), 'on_trial', 1) end
  accept(name, number)
  -- A roll-back also undoes the acceptance that the promotion gave.
  if which == 'previous' and not aliases(name)[current] and call('HDEL', version(name, current), 'on_trial') == 1 then
    leave_baseline(name, current)
    call('HSET', version(name, current), 'accepted', 0)
  end
  apply_keep(name)
end

-- `versions` is a list in JSON. With `anew` at 1, they are all that is left accepted.
function commands.accept(name, versions, anew)
  if call('EXISTS', model(name)) == 0 then return {'absent', ''} end
  local numbers = {}
  for at, which in ipairs(cjson.decode(versions)) do
    numbers[at] = resolve(name, which)
    if not numbers[at] then return {'absent', which} end
    if not is_usable(name, numbers[at]) then return {'dropped', numbers[at]} end
  end
  if anew == '1' then
    call('UNLINK', model(name, 'runs'), model(name, 'worn'), model(name, 'logs'))
    for _, number in ipairs(call('ZRANGE', model(name, 'versions'), 0, -1)) do
      if call('HGET', version(name, number), 'accepted') == '1' then call('HDEL', version(name, number), 'accepted') end
    end
  end
  for _, number in ipairs(numbers) do
    call('HDEL', version(name, number), 'on_trial')
    accept(name, number)
  end
end

function commands.take_out(name, which)
  local number = resolve(name, which)
  if not number then return {'absent', which} end
  leave_baseline(name, number)
  call('HSET', version(name, number), 'accepted', 0)
end

function commands.remove_alias(name, alias, expected)
  local current = call('HGET', model(name, 'aliases'), alias)
  if not current then return {'absent', alias} end
  if expected ~= '' and expected ~= current then return {'moved', current} end
  move(name, alias, false)
  apply_keep(name)
end

-- With `force` at 1, this and the next command remove the aliases that are in their way.
function commands.remove_version(name, which, force)
  local number = resolve(name, which)
  if not number then return {'absent', which} end
  local names = array(aliases(name)[number] or {})
  if names ~= '[]' and force ~= '1' then return {'aliased', name .. '@' .. number, names} end
  for _, alias in ipairs(cjson.decode(names)) do move(name, alias, false) end
  remove_version(name, number)
  collect_temporary()
end

function commands.remove_model(name, force)
  if call('EXISTS', model(name)) == 0 then return {'absent', ''} end
  local names = call('HKEYS', model(name, 'aliases'))
  if #names > 0 and force ~= '1' then return {'aliased', name, cjson.encode(names)} end
  for _, alias in ipairs(names) do move(name, alias, false) end
  for _, number in ipairs(call('ZRANGE', model(name, 'versions'), 0, -1)) do remove_version(name, number) end
  call('UNLINK', model(name), model(name, 'previous'), model(name, 'moves'), model(name, 'logs'), model(name, 'refusals'))
  call('ZREM', 'index:model', name)
  collect_temporary()
end

function commands.resolve(name, which)
  local number = resolve(name, which)
  return number and files(name, number)
end

-- Whether the version did not fail, or was accepted all the same.
function commands.may_serve(name, number)
  return is_sound(name, number, {none = true, within = true, undecided = true})
end

-- Returns the files of the baseline's runs, those of the earliest runs, and those of the latest sound version.
function commands.references(name)
  local lists = {baseline(name), earliest(name), {latest_sound(name)}}
  for _, numbers in ipairs(lists) do
    for at, number in ipairs(numbers) do numbers[at] = files(name, number) end
  end
  return lists
end

function commands.latest_circuit(name)
  local number = latest_sound(name, 'circuit')
  return number and call('HGET', version(name, number), 'circuit')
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

local function nights(name, numbers)
  for at, number in ipairs(numbers) do numbers[at] = entry(name, number, 'night') end
  return array(numbers)
end

function commands.baseline(name)
  return nights(name, baseline(name))
end

function commands.timeline(name, offset, limit)
  local total, numbers = unpack(page(model(name, 'versions'), offset, limit))
  local since = #numbers > 0 and call('HGET', version(name, numbers[#numbers]), 'at') or '+inf'
  local moves = call('ZREVRANGEBYSCORE', model(name, 'moves'), '+inf', since)
  return '{"total":' .. total .. ',"nights":' .. nights(name, numbers) .. ',"moves":' .. array(moves)
    .. ',"refusals":' .. array(call('LRANGE', model(name, 'refusals'), 0, -1)) .. '}'
end

-- Returns its fields and its aliases, each as names and values in turn, its count of versions, its last night,
-- and its baseline.
function commands.model(name)
  if call('EXISTS', model(name)) == 0 then return end
  local latest = resolve(name, 'latest')
  return {call('HGETALL', model(name)), call('HGETALL', model(name, 'aliases')),
    call('ZCARD', model(name, 'versions')), latest and entry(name, latest, 'night'), baseline(name)}
end

-- All commands so far take a model's name first.
for word, command in pairs(commands) do
  commands[word] = function(name, ...)
    upgrade(name)
    return command(name, ...)
  end
end

function commands.models(offset, limit)
  local total, items = unpack(page('index:model', offset, limit))
  for at, name in ipairs(items) do items[at] = {name, commands.model(name)} end
  return {total, items}
end
