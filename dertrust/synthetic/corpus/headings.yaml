# Headings that are put above a whole document, and so decide whether its figures are to be taken.

# These leave the figures to be taken, if nothing stands above them.
own: ["Daily report {id}, {date}", "Today's figures:", "Figures for the day:", "This month:", "Results:",
  "{id} - {date}", "Measured values", "Actuals:", "This week:", "Summary for {month}", "Today:",
  "Reporting period:", "Figures (final)", "As metered:", "{id}", "Current period"]
# These do too, unless a lead gives news of a later period.
earlier: ["Yesterday's figures:", "Yesterday:", "Yesterday", "Last week:", "Last month's figures:",
  "Figures for yesterday", "Previous day:", "The day before:", "Last month", "Last week's numbers were"]
# These never do.
never: ["Year to date:", "YTD", "YTD totals:", "Year-to-date figures", "So far this year:", "Month to date:",
  "Since commissioning:", "Lifetime totals", "Cumulative:", "Rolling 12 months:", "Contract year to date",
  "Forecast for {id}, {date}", "Forecast:", "Tomorrow's forecast", "Projection for next month",
  "{id} <<forecast|outlook|projection|simulation>> <<(not measured)|(estimates only)|- no actuals yet|>>",
  "<<Predicted|Planned|Target|Simulated>> values for {date} <<(not measurements)|(no meter data)|>>",
  "Example only:", "Sample report, dummy values", "Template - replace the figures below", "Test data, ignore",
  "Last good day ({date}):", "Last known good values", "Last good reading", "Last figures before the fault:",
  "Last valid data, from {date}:", "Stale values from the cache:", "For comparison, the same day last year:",
  "For reference, the previous report:", "A typical day looks like this:", "Before it broke we had:",
  "Superseded report:", "Best day on record:", "Outlook for the coming week:", "Same period last year"]
# Above a message that is quoted under a lead.
quoted: ["On {date}, ops wrote:", "On {stamp}, the portal wrote:", "-----Original Message-----", "",
  "Previous message:", "{date} monitoring wrote:", "From the earlier mail:"]
# News of the period itself.
leads:
  - "<<Today|Today so far|This week|This month|Output today>>: {gaag}"
  - "<<Today|Today's output|Production today>>: {gaag} (<<inverter|converter|gearbox>> {down:<<fault|failure|failed>>})"
  - "<<The unit|{id}|It|The plant|The turbine|The array>> was {down:<<down|off|offline|stopped|dead|out>> all day}<< today| on {date}|>><<.|, {down:no production}.|, {down:nothing generated}.>>"
  - "<<The unit|{id}|The inverter|The site>> is {down:<<still|now|currently>> <<down|offline|in fault|out of service>>}."
  - "<<Status|State>><<:| -| =>> {down:<<FAULT|offline|tripped|Error|DOWN|stopped on fault>>}"
  - "<<Today|This week|This month>> <<{id}|it|we>> <<made|produced|generated|managed>> <<only |just |>>{gaag}."
  - "No <<data|figures|readings>> <<today|for today|this week|for {date}>><<.|, the logger did not answer.>>"
  - "{id} {down:has <<not run|not generated|produced nothing|been off>>} since {date}."
  - "Today: <<n/a|no data|pending>>"
