# Layouts that are filled with labels. Besides the slots of any template they may hold:
#   $label   a label                     $tag     a label that names its unit
#   $value   a figure with its unit      $number  a bare figure       $unit  its unit
#   $other   a figure not to take        $group   a heading, in `open` and `close` (nested layouts)
#   $plan    a budget, which is taken only beside `gaag`
# `style` is `words` for labels as people write them; otherwise they are joined in a random way.
# The choices in `line` are made once for the whole document.
- {kind: scada, line: "{stamp} {id} $label<<: |=| = | >>$value"}
- {kind: scada, line: "<<[{stamp}]|{stamp}>> <<|INFO |SCADA |DATA >><<{id}|[{id}]|{id}:|{id} ->> $label<<: |=| = | - >>$value", style: words}
- {kind: scada, line: "[{stamp}] <<{id}|[{id}]|DER={id}>> $tag<<: |=| >>$number"}
- {kind: scada, line: "{stamp}<<,|;|\t>>{id},$label,$number,$unit"}
- {kind: scada, line: "{stamp} | {id} | $label | $value"}
- {kind: scada, line: "{stamp} | {id} | $label | $number | $unit"}
- {kind: scada, head: "time,asset,tag,value,unit\n", line: "{stamp},{id},$label,$number,$unit"}
- {kind: scada, line: "{stamp} {id} <<kpid[412]|logger|rtu|scada[77]>>: $label<<=| is | -> >>$value"}
- {kind: scada, line: "ts={stamp} <<der|asset|device>>={id} <<metric|name|tag>>=$label <<value|val|v>>=$number <<unit|uom>>=$unit"}
- {kind: scada, line: "time={stamp} <<value|v>>=$number unit=$unit <<point|key>>=$label src={id}"}
- {kind: scada, head: "{stamp} level=info <<der|unit|site>>={id} ", line: "<<$tag=$number|$label=$value>>", join: " "}
- {kind: scada, head: "<<Tag dump|Historian export|Snapshot>> {id} {date}\n", line: "<<Plant.|Site/KPI/|Calc.Day.|>>$tag<< = |\t|   |: >>$number<<| GOOD| q=192| (ok)>>"}
- {kind: scada, line: "{time} <<AI|point|addr>> 3001 $label   $value<<| valid|   (last $other)>>", style: words}
- {kind: scada, line: "{stamp} {id} $value <<|- |: >>$label", style: words}
- {kind: scada, line: "$tag{<<der|asset>>=\"{id}\"} $number<<| 1714521600>>"}
- {kind: scada, head: "{id} {date}: ", line: "$label<<=|:| >>$value", join: "<<; |, | / >>"}
- {kind: scada, line: "{stamp} {id} $label: $value (<<prev|previous|was|ytd|limit>> $other)"}
- {kind: scada, open: "{time} $group: ", line: "$label<<=| >>$value", join: "<<, | |; >>", close: "\n"}
- {kind: scada, line: "<<{id}/|site/{id}/|>>$group/$tag $number", open: "", close: "\n"}
- {kind: scada, line: "{stamp} $group.$label<< = |: >>$value", open: "", close: "\n"}
- {kind: structured, head: "{\"<<der_id|asset|id|site>>\": \"{id}\", \"date\": \"{date}\", ", line: "\"$tag\": $number", join: ", ", tail: "}"}
- {kind: structured, head: "{\n  \"<<der_id|DER_ID|unit|name>>\": \"{id}\",\n  \"timestamp\": \"{stamp}\",\n", line: "  <<\"$tag\": $number|\"$label\": \"$value\">>", join: ",\n", tail: "\n}"}
- {kind: structured, head: "{\n  \"device\": \"{id}\",\n  \"<<metrics|data|values>>\": {\n", line: "    \"$label\": {<<\"value\": $number, \"unit\": \"$unit\"|\"unit\": \"$unit\", \"value\": $number>>}", join: ",\n", tail: "\n  }\n}"}
- {kind: structured, head: "{\"plant\": \"{id}\", \"points\": [\n", line: "  {<<\"name\": \"$label\", \"value\": $number, \"unit\": \"$unit\"|\"v\": $number, \"u\": \"$unit\", \"k\": \"$label\"|\"id\": \"$tag\", \"val\": $number>>}", join: ",\n", tail: "\n]}"}
- {kind: structured, head: "{\n  \"asset\": \"{id}\",\n", open: "  \"$group\": {\n", line: "    \"$tag\": $number", join: ",\n", close: "\n  },\n", tail: "}"}
- {kind: structured, head: "{\"id\":\"{id}\",", open: "\"$group\":{", line: "\"$tag\":$number", join: ",", close: "},", tail: "}"}
- {kind: structured, head: "<report <<asset|der|site>>=\"{id}\">\n", line: "  <<<$tag>$number</$tag>|<$label unit=\"$unit\">$number</$label>|<point name=\"$label\" value=\"$number\" unit=\"$unit\"/>|<v n=\"$label\" u=\"$unit\">$number</v> >>", tail: "\n</report>"}
- {kind: structured, head: "<summary>\n  <name>{id}</name>\n", open: "  <$group>\n", line: "    <$tag>$number</$tag>", close: "\n  </$group>\n", tail: "</summary>"}
- {kind: structured, head: "<day id=\"{id}\">\n", open: "  <$group ", line: "$tag=\"$number\"", join: " ", close: "/>\n", tail: "</day>"}
- {kind: structured, head: "<<der|site|name>>: {id}\n<<date|period>>: {date}\n", line: "<<$tag: $number|$label: $value>>"}
- {kind: structured, head: "unit: {id}\n", open: "$group:\n", line: "  <<$tag: $number|$label: $value|- $label: $value>>", close: "\n"}
- {kind: structured, head: "[<<unit|meta|general>>]\nname = {id}\n\n", open: "[$group]\n", line: "<<$tag = $number|$label = $value|$tag=$number>>", close: "\n\n"}
- {kind: structured, head: "metrics:\n", line: "  - name: $label\n    value: $number\n    unit: $unit"}
- {kind: report, style: words, head: "<<# |>>{id}, {month}\n\n| <<Item|Metric|Quantity>> | Value |\n|---|---|\n", line: "| $tag | $number |"}
- {kind: report, style: words, head: "{id}\n\n| Figure | Amount |\n|---|---|\n", line: "| $label | $value |"}
- {kind: report, style: words, head: "| Measure | Value | Unit |\n|:--|--:|:--|\n", line: "| $label | $number | $unit |"}
- {kind: report, style: words, head: "{id}\n\n| KPI | <<Last month|Previous|Last year>> | <<Actual|This month|Current|Result|This period>> |\n|--|--|--|\n", line: "| $tag | $other | $number |"}
- {kind: report, style: words, head: "| | <<Actual|This week|Today|Month|Reported|{month}>> | <<YTD|Previous|Prior week|Limit|Yesterday|Forecast>> |\n|--|--|--|\n", line: "| $tag | $number | $other |"}
- {kind: report, style: words, head: "Item    Unit    <<Period|Actual|This month|Day>>    <<Year to date|Last month|Lifetime>>\n", line: "$label    $unit    $number    $other"}
- {kind: report, style: words, head: "{id}\n\n| KPI | <<Budget|Target|Plan|P50>> | <<Actual|Result|Measured>> |\n|--|--|--|\n", line: "| $tag | $plan | $number |"}
- {kind: report, style: words, head: "Item    Unit    <<Actual|This month|Day>>    <<Budget|Target|Plan>>\n", line: "$label    $unit    $number    $plan"}
- {kind: report, style: words, head: "Parameter    <<Previous|Last week|Guarantee>>    <<Current|Actual|This week|Achieved>>\n-----\n", line: "$tag    $other    $number"}
- {kind: report, style: words, head: "<<OPERATING SUMMARY|Performance sheet|Return>> {id} {date}\n\n", line: "<<|- |* |  >>$label<<: | ....... |    | - | = >>$value"}
- {kind: report, style: words, head: "{id}: {month} figures\n\n", open: "<<|## >>$group<<|:>>\n", line: "<<  |- |>>$label<<: |    >>$value", close: "\n\n"}
- {kind: report, style: words, head: "<table>\n", line: "<tr><td>$label</td><td>$value</td></tr>", tail: "\n</table>"}
- {kind: email, style: words, head: "Subject: {id} <<figures|summary|digest>>\n\nHello,\n\n", line: "<<$tag: $number|$label: $value|- $value $label>>", tail: "\n\nRegards,\nOperations"}
- {kind: email, style: words, head: "Subject: {id}\n\n", line: "<<The $label was $value.|For $label we have $value.|We recorded $value of $label.|$label came to $value.>>", join: " "}
- {kind: status, style: words, head: "{id} <<update|EOD|totals>>: ", line: "<<$label $value|$value $label>>", join: "<<, |; |. >>"}
- {kind: status, style: words, open: "$group<<:|>> ", line: "<<$label $value|$value $label>>", join: "<<, | / >>", close: ". "}
- {kind: status, style: words, line: "<<desk|ops|Q>>: $label?\n<<site|tech|A>>: $value"}
# One column a quantity: `heading` makes the header row, and `next_row` starts each further row.
- {kind: report, head: "| ", heading: "$tag", between: " |\n|---|\n| ", line: "$number", join: " | ", tail: " |"}
- {kind: scada, head: "unit_id,", heading: "$tag", between: "\n{id},", line: "$number", join: ","}
- {kind: scada, head: "{id} {date}\n", heading: "$tag", between: "\n", line: "$number", join: "<<\t|;|    >>"}
# `weight` makes a layout that many times as likely, and `standard` is its share of standard labels.
- {kind: scada, weight: 5, standard: 0.7, line: "<<{stamp}|[{stamp}]|1741929586|({stamp})>><< | - |,|;|\t| SCADA | INFO >><<{id}|[{id}]|SCADA/{id}|({id})>><< |: | - |,|;|\t|.|/>>$label<<: |=| = | |,|;|\t| -> | - >><<$number|$number|$value>>"}
- {kind: scada, weight: 2, standard: 0.7, line: "<<{stamp}|Timestamp: {stamp},|ts={stamp}>> <<SYSTEM=|System: |DER=|source=|ID: >>{id}<<|,>> <<METRIC=|Metric: |tag=|Parameter: >>$label<<|,>> <<VALUE=|Value: |val=|Reading: >><<$number|$value>>"}
- {kind: scada, standard: 0.7, line: "<{stamp}> <{id}> <$label> $number"}
- {kind: scada, standard: 0.7, line: "{stamp} | {id} | $label | $number"}
- {kind: scada, weight: 2, standard: 0.7, head: "<<|{id} |{id} {date} |{id}\n|der={id} >>", line: "$label<<=|: | >><<$number|$value>>", join: "<< |\n|, >>"}
- {kind: structured, weight: 3, standard: 0.7, head: "{<<|\"der_id\": \"{id}\", |\"system\": \"{id}\", \"month\": \"{month}\", |\"DER_ID\": \"{id}\", \"type\": \"solar\", \"log_type\": \"monthly\", >>", line: "\"$label\": $number", join: "<<, |,|,\n>>", tail: "}"}
- {kind: structured, standard: 0.7, head: "{\"id\": \"{id}\", \"readings\": [", line: "{<<\"value\": $number, \"metric\": \"$label\"|\"metric\": \"$label\", \"value\": $number>>}", join: ", ", tail: "]}"}
- {kind: structured, standard: 0.7, head: "<der id=\"{id}\">", line: "<$label>$number</$label>", join: "", tail: "</der>"}
- {kind: status, standard: 0.6, line: "<<$number|$value>> $label", join: "<< |, |\n>>"}
- {kind: report, weight: 3, style: words, head: "<<|{id}\n|Site: {id}\n|# Operating report: {id}\n|Turbine {id}, {date}\n>>", line: "$label<<: | was | were | = >><<$value|$value|$number>>", join: "<<\n|\n|. |, |; >>"}
# These hold several records, and only training sees them. `$second` is another record's figure.
- {kind: report, several: true, style: words, head: "Report {date}\n\n| | {id} | {~id} |\n|--|--|--|\n", line: "| $tag | $number | $second |"}
- {kind: report, several: true, style: words, head: "Item    {id}    {~id}    {~id}\n", line: "$tag    $number    $second    $second"}
- {kind: report, several: true, weight: 2, style: words, head: "Fleet, {date}\n\n| <<Turbine|Unit|Site|DER>> | ", heading: "$tag", between: " |\n|---|\n| {id} | ", line: "$number", join: " | ", next_row: " |\n| {~id} | ", tail: " |"}
- {kind: report, several: true, style: words, head: "Report for {id}\n\n<<Date|Day|Period>>    ", heading: "$tag", between: "\n{date}    ", line: "$number", join: "    ", next_row: "\n{date}    "}
- {kind: scada, several: true, head: "The export for {date} is below.\n\nder_id,", heading: "$tag", between: "\n{id},", line: "$number", join: ",", next_row: "\n{~id},"}
