-- The events that wait to be sent as webhooks. `announce`, in common.lua, adds them.
--
--   outbox                sorted set  the receivers, each a hash of its address, by when they are forgotten
--   outbox:RECEIVER       sorted set  its events, by when they are due
--   outbox:RECEIVER:rest  string      lasts as long as it has asked for no events

-- Returns the event that is due first, and its age. Unless it is settled, it is due again after `lease_seconds`.
function commands.claim(receiver, lease_seconds, lifetime)
  -- Renewed hourly, so that an idle service writes next to nothing.
  if tonumber(call('ZSCORE', 'outbox', receiver) or 0) < now + lifetime - 3600 then
    call('ZADD', 'outbox', now + lifetime, receiver)
    call('EXPIREAT', 'outbox:' .. receiver, whole(now + lifetime))
  end
  local event = call('ZRANGEBYSCORE', 'outbox:' .. receiver, '-inf', now, 'LIMIT', 0, 1)[1]
  if not event or call('EXISTS', 'outbox:' .. receiver .. ':rest') == 1 then return end
  call('ZADD', 'outbox:' .. receiver, now + lease_seconds, event)
  return {event, tostring(now - cjson.decode(event).timestamp)}
end

function commands.postpone(receiver, event, seconds)
  call('ZADD', 'outbox:' .. receiver, 'XX', now + seconds, event)
end
