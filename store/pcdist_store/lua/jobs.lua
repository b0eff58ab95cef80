-- Jobs, their units of work, and leases. docs/architecture.md explains the protocol.
--
--   job:ID           hash        the record
--   job:ID:round     hash        the checkpoint: `summary`, and each shard under its number
--   job:ID:units     list        the units that wait for a worker: shard numbers, or `lead`
--   job:ID:leases    hash        the units that are being worked on, by lease
--   job:ID:losses    hash        how often in a row each unit's lease has run out
--   job:ID:needs     set         the keys of the objects that cannot be deleted before it ends
--   job:ID:brought   set         the keys of the temporary objects that came with it, or that it made
--   jobs:all         sorted set  ids by time of creation; likewise jobs:STATUS
--   jobs:turns       sorted set  the jobs with waiting units, by whose turn it is
--   jobs:expiry      sorted set  finished jobs, by when they are forgotten
--   jobs:leases      sorted set  leases, each ID:TOKEN, by when they run out
--   jobs:totals      hash        counters for the metrics
--   temporary        sorted set  the keys of the objects that no user has stored for their own sake, by when they go
--                                unless a job needs them; `inf` while a model's version holds them
--   wake-ups         list        Celery's queue

-- A job that has not started goes before the running ones, unless they have waited for this long.
local HEAD_START_SECONDS = 600
-- A request or a result of more bytes is left out of lists, and such a request is not kept after its job.
local SMALL_BYTES = 16384
local KEPT_REFUSALS = 100
local ENDS = {'succeeded', 'failed', 'cancelled'}

local function job(id, part)
  return 'job:' .. id .. (part and ':' .. part or '')
end

-- Names and values in turn, without large fields other than `wanted`.
local function record(id, wanted)
  local fields = {}
  for _, name in ipairs(call('HKEYS', job(id))) do
    local may_be_large = name == 'request' or name == 'result'
    if not may_be_large or name == wanted or call('HSTRLEN', job(id), name) <= SMALL_BYTES then
      table.insert(fields, name)
      table.insert(fields, call('HGET', job(id), name))
    end
  end
  return fields
end

-- Work waits, and no message is on its way to a worker.
local function needs_wake_up()
  return call('EXISTS', 'jobs:turns') == 1 and call('EXISTS', 'wake-ups') == 0 and 1 or 0
end

local function set_status(id, status)
  local old, created_at = unpack(call('HMGET', job(id), 'status', 'created_at'))
  if old then call('ZREM', 'jobs:' .. old, id) end
  call('ZADD', 'jobs:' .. status, created_at, id)
  call('HSET', job(id), 'status', status)
  call('PUBLISH', 'jobs:changes', id)
end

local function count(id, counter)
  call('HINCRBY', job(id), counter, 1)
  call('HINCRBY', 'jobs:totals', counter, 1)
end

local function forget_expired()
  for _, id in ipairs(call('ZRANGEBYSCORE', 'jobs:expiry', '-inf', now, 'LIMIT', 0, 1000)) do
    for _, index in ipairs({'all', 'expiry', unpack(ENDS)}) do call('ZREM', 'jobs:' .. index, id) end
  end
end

local function is_unfinished(id)
  return call('ZSCORE', 'jobs:queued', id) or call('ZSCORE', 'jobs:running', id)
end

local function need(id, key)
  call('SADD', key .. ':needed', id)
  call('SADD', job(id, 'needs'), key)
end

local function drop_work(id)
  for _, lease in ipairs(call('HKEYS', job(id, 'leases'))) do call('ZREM', 'jobs:leases', lease) end
  call('UNLINK', job(id, 'round'), job(id, 'units'), job(id, 'leases'), job(id, 'losses'))
end

local function collect_temporary()
  for _, key in ipairs(call('ZRANGEBYSCORE', 'temporary', '-inf', now)) do
    if call('EXISTS', key .. ':versions') == 1 then
      call('ZADD', 'temporary', 'inf', key)
    elseif call('EXISTS', key .. ':needed') == 0 then
      remove_object(key)
    end
  end
end

-- Notes with a model, if there is one, that a push has made no version. `file` and `id` may be empty.
local function note_refusal(name, file, detail, id)
  if call('EXISTS', 'model:' .. name) == 0 then return end
  local refusal = cjson.encode({at = now, name = file ~= '' and file or nil, detail = detail, job = id ~= '' and id or nil})
  call('LPUSH', 'model:' .. name .. ':refusals', refusal)
  call('LTRIM', 'model:' .. name .. ':refusals', 0, KEPT_REFUSALS - 1)
  call('HSET', 'model:' .. name, 'refusal', refusal)
end

local function note_failed_push(id)
  local request, files, problem = unpack(call('HMGET', job(id), 'request', 'files', 'error'))
  files = cjson.decode(files)
  local file = (files.dataset or files.circuit or {}).name
  note_refusal(cjson.decode(request).model, file ~= cjson.null and file or '', cjson.decode(problem).detail, id)
end

local function finish(id, status)
  local kind, idempotency, lifetime = unpack(call('HMGET', job(id), 'kind', 'idempotency', 'lifetime'))
  drop_work(id)
  for _, key in ipairs(call('SMEMBERS', job(id, 'needs'))) do call('SREM', key .. ':needed', id) end
  -- What a job brought lasts as long as the job, so that a failed push can be repeated with its ids.
  local lasting = kind == 'push' and status ~= 'failed' and 0 or lifetime
  for _, key in ipairs(call('SMEMBERS', job(id, 'brought'))) do call('ZADD', 'temporary', 'XX', now + lasting, key) end
  call('UNLINK', job(id, 'needs'), job(id, 'brought'))
  collect_temporary()
  if kind == 'push' and status == 'failed' then note_failed_push(id) end
  call('ZREM', 'jobs:turns', id)
  if call('HSTRLEN', job(id), 'request') > SMALL_BYTES then call('HDEL', job(id), 'request') end
  call('HSET', job(id), 'finished_at', now, 'expires_at', now + lifetime)
  if status == 'succeeded' then call('HSET', job(id), 'progress', 1) end
  set_status(id, status)
  call('HINCRBY', 'jobs:totals', status, 1)
  announce('job.' .. status, cjson.encode({id = id, kind = kind, status = status}))
  call('ZADD', 'jobs:expiry', now + lifetime, id)
  call('PEXPIRE', job(id), whole(lifetime * 1000))
  if idempotency ~= '' then call('PEXPIRE', idempotency, whole(lifetime * 1000)) end
end

-- Keeps the invariant that an unfinished job has a unit: when no shard waits or runs, it is the lead's turn.
local function schedule(id)
  if call('HEXISTS', job(id), 'closing') == 1 then call('DEL', job(id, 'units')) end
  if call('EXISTS', job(id, 'units'), job(id, 'leases')) == 0 then call('RPUSH', job(id, 'units'), 'lead') end
  if call('EXISTS', job(id, 'units')) == 1 then
    call('ZADD', 'jobs:turns', 'NX', now, id)
  else
    call('ZREM', 'jobs:turns', id)
  end
end

-- Ends a lease. Returns its job and unit, or nothing if it had ended, so a late or repeated save does nothing.
local function release(lease)
  if call('ZREM', 'jobs:leases', lease) == 0 then return end
  local id = lease:match('^[^:]+')
  local unit = call('HGET', job(id, 'leases'), lease)
  call('HDEL', job(id, 'leases'), lease)
  return id, unit
end

-- Ends a lease whose slice was done.
local function complete(lease, seconds, progress, result)
  local id, unit = release(lease)
  if not id then return end
  call('HDEL', job(id, 'losses'), unit)
  call('HINCRBYFLOAT', job(id), 'seconds', seconds)
  count(id, 'slices')
  if progress ~= '' then call('HSET', job(id), 'progress', progress) end
  if result ~= '' then call('HSET', job(id), 'result', result) end
  call('PUBLISH', 'jobs:changes', id)
  return id, unit
end

-- Returns an outcome and its subject. With a `result`, from the cache, the job is finished at once.
-- Any further arguments are the names and values of more fields of the record.
function commands.submit(id, kind, request, fingerprint, inputs, brought, idempotency, result, lifetime, max_queued, ...)
  if call('EXISTS', job(id)) == 1 then return {'repeated', id} end
  local earlier = idempotency ~= '' and call('GET', idempotency)
  if earlier then return {'repeated', earlier} end
  for input in inputs:gmatch('%S+') do
    if call('EXISTS', input) == 0 then return {'missing', input} end
  end
  if result == '' and call('ZCARD', 'jobs:queued') + call('ZCARD', 'jobs:running') >= tonumber(max_queued) then
    return {'busy', ''}
  end
  call('HSET', job(id), 'id', id, 'kind', kind, 'request', request, 'fingerprint', fingerprint,
    'inputs', inputs, 'idempotency', idempotency, 'lifetime', lifetime, 'created_at', now,
    'progress', 0, 'seconds', 0, 'slices', 0, 'lost_slices', 0, 'report_at', 0, ...)
  call('ZADD', 'jobs:all', now, id)
  if idempotency ~= '' then call('SET', idempotency, id) end
  for key in brought:gmatch('%S+') do call('SADD', job(id, 'brought'), key) end
  if result ~= '' then
    call('HSET', job(id), 'result', result, 'cached', 1, 'started_at', now)
    call('HINCRBY', 'jobs:totals', 'cached', 1)
    finish(id, 'succeeded')
  else
    for input in inputs:gmatch('%S+') do need(id, input) end
    set_status(id, 'queued')
    call('RPUSH', job(id, 'units'), 'lead')
    call('ZADD', 'jobs:turns', now - HEAD_START_SECONDS, id)
  end
  forget_expired()
  return {'created', record(id, 'result')}
end

-- Leases the next unit of the job whose turn it is, and sends that job to the back of the line.
function commands.claim(token, lease_seconds, version)
  local id = call('ZPOPMIN', 'jobs:turns')[1]
  if not id then return end
  if call('HGET', job(id), 'version') ~= version then
    -- A checkpoint belongs to the release that wrote it, so the job begins again.
    drop_work(id)
    call('HDEL', job(id), 'closing')
    call('HSET', job(id), 'version', version, 'seconds', 0, 'progress', 0)
    call('RPUSH', job(id, 'units'), 'lead')
  end
  local unit, lease = call('LPOP', job(id, 'units')), id .. ':' .. token
  call('HSET', job(id, 'leases'), lease, unit)
  call('ZADD', 'jobs:leases', now + lease_seconds, lease)
  schedule(id)
  if call('HSETNX', job(id), 'started_at', now) == 1 then set_status(id, 'running') end
  local kind, request, seconds, report_at = unpack(call('HMGET', job(id), 'kind', 'request', 'seconds', 'report_at'))
  local result_key = call('HGET', job(id), 'result_key') or id
  return {lease, id, unit, kind, request, result_key, seconds, now >= tonumber(report_at) and 1 or 0, needs_wake_up()}
end

function commands.renew(lease, lease_seconds)
  call('ZADD', 'jobs:leases', 'XX', now + lease_seconds, lease)
end

-- Once the job has computed for `close_at` seconds, no more shards start, and the lead concludes.
function commands.save_shard(lease, seconds, progress, result, report_pause, close_at, finished, shard)
  local id, unit = complete(lease, seconds, progress, result)
  if id then
    call('HSET', job(id, 'round'), unit, shard)
    if finished == '0' then call('RPUSH', job(id, 'units'), unit) end
    if progress ~= '' then call('HSET', job(id), 'report_at', now + report_pause) end
    if close_at ~= '' and tonumber(call('HGET', job(id), 'seconds')) >= tonumber(close_at) then
      call('HSET', job(id), 'closing', 1)
    end
    schedule(id)
  end
  return needs_wake_up()
end

-- The shards follow the summary, as ARGV[8] onwards. `units` are the numbers of the unfinished ones.
function commands.save_round(lease, seconds, progress, result, units, summary)
  local id = complete(lease, seconds, progress, result)
  if id then
    call('UNLINK', job(id, 'round'))
    call('HSET', job(id, 'round'), 'summary', summary)
    for at = 8, #ARGV do call('HSET', job(id, 'round'), at - 8, ARGV[at]) end
    for unit in units:gmatch('%S+') do call('RPUSH', job(id, 'units'), unit) end
    call('HDEL', job(id), 'closing')
    schedule(id)
  end
  return needs_wake_up()
end

-- Any further arguments are those of cache.lua's `put`.
function commands.succeed(lease, seconds, result, ...)
  local id = complete(lease, seconds, '', result)
  if id and select('#', ...) > 0 then commands.put(...) end
  if id then finish(id, 'succeeded') end
  return needs_wake_up()
end

function commands.fail(lease, problem)
  local id = release(lease)
  if id then
    call('HSET', job(id), 'error', problem)
    finish(id, 'failed')
  end
  return needs_wake_up()
end

function commands.cancel(id)
  if is_unfinished(id) then finish(id, 'cancelled') end
end

function commands.need(id, key)
  if not is_unfinished(id) then return end
  need(id, key)
  call('SADD', job(id, 'brought'), key)
end

commands.collect_temporary = collect_temporary

-- Takes back the leases that have run out. Returns the jobs that lost a slice.
function commands.reconcile(max_losses, problem)
  local affected = {}
  for _, lease in ipairs(call('ZRANGEBYSCORE', 'jobs:leases', '-inf', now)) do
    local id, unit = release(lease)
    if id then
      table.insert(affected, id)
      count(id, 'lost_slices')
      if call('HINCRBY', job(id, 'losses'), unit, 1) >= tonumber(max_losses) then
        call('HSET', job(id), 'error', problem)
        finish(id, 'failed')
      else
        call('LPUSH', job(id, 'units'), unit)
        schedule(id)
      end
    end
  end
  forget_expired()
  return {affected, needs_wake_up()}
end

function commands.get(id)
  return record(id, 'result')
end

-- Returns how many jobs of an index have the kind, or any if that is empty, and a page of their records.
function commands.page(index, kind, offset, limit)
  forget_expired()
  local total, records = unpack(page('jobs:' .. index, offset, limit, kind ~= '' and function(id)
    return call('HGET', job(id), 'kind') == kind and id
  end))
  for at, id in ipairs(records) do records[at] = record(id) end
  return {total, records}
end
