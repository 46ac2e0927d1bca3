# Nested labels: a heading, and what stands under it. `other` figures must not be taken.
# A layout takes either the three groups of the first set, by kind of figure, or the second, by outage.
- - headings: [energy, generation, production, yield, output, energy totals, gen]
    members:
      eg: [expected, exp, potential, modelled, theoretical, predicted, possible, expected generation]
      gaag: [gross, actual, gross actual, measured, produced, generated, act, gross generation]
      other_energy: [net, maximum, exported, lifetime, curtailed, auxiliary, net actual, max]
      budget: [budget, target, p50]
  - headings: [losses, lost energy, unavailable generation, loss, energy lost, lost, outage losses, unavail gen, lost production]
    members:
      pug: [planned, scheduled, planned outage, plan, planned outages, pln]
      mug: [maintenance, maint, maintenance outage, maintenance outages, mnt]
      fug: [forced, unplanned, forced outage, fault, forced outages, trips, frc]
      other_energy: [total, curtailment, soiling, grid, reserve reduction, clipping, icing, other]
  - headings: [hours, time, durations, time in state, time accounting, state hours, timers, hrs]
    members:
      foh: [forced, forced outage, fault, unplanned, faulted, tripped, unplanned outage]
      sh: [service, in service, generating, running, operating, producing, run, online]
      ruh: [resource unavailable, no resource, no sun, no wind, night, calm, dark, low wind, waiting for wind]
      eprrh: [eprrh, reserve reduction, equivalent partial reserve reduction, equivalent curtailment, partial reserve reduction, eq reserve red]
      other_hours: [planned, maintenance, planned outage, maintenance outage, available, active, total, period, standby]
  - &messages
    headings: [messages, comms, telemetry, msgs, message counts, communication, link, traffic, msg]
    members:
      cexmsg: [expected, normal, ok, valid, routine, exp, good]
      cuxmsg: [unexpected, anomalous, abnormal, invalid, unexp, bad, unrecognised]
      other_count: [total, retries, alarms, timeouts, polls]
- - headings: [summary, totals, performance, operation, kpi, results, figures]
    members:
      eg: [expected generation, expected energy, eg, potential energy, expected output]
      gaag: [gross generation, actual generation, gaag, gross energy, gross output]
      sh: [service hours, run time, sh, generating time, operating hours]
      ruh: [resource unavailable hours, ruh, no resource time, no wind hours, no sun hours]
      eprrh: [eprrh, reserve reduction hours, equivalent curtailment hours]
      other_energy: [net generation, maximum generation]
  - headings: [forced outage, forced, unplanned outages, faults, forced outages, trips]
    members:
      foh: &length [hours, duration, time, downtime, hrs, length]
      fug: &energy [energy, lost, energy lost, loss, lost energy, unavailable generation]
      other_count: &events [count, events, number, occurrences]
  - headings: [planned outage, planned, scheduled outages, planned outages, scheduled work]
    members: {pug: *energy, other_hours: *length, other_count: *events}
  - headings: [maintenance outage, maintenance, maintenance outages, maint]
    members: {mug: *energy, other_hours: *length, other_count: *events}
  - *messages
