# An SMA inverter's web interface: six header rows and a lifetime counter.
sources:
  - files: "SUNNY_TRIPOWER_*.csv"
    der_type: solar
    der_id: Sunny Tripower
    time: {column: "DD.MM.YYYY hh:mm:ss", zone: Europe/Amsterdam}
    counter: {column: Metering.TotWhOut, unit: Wh}
    rated_kw: 8
