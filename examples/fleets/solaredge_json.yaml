# The energy answer of SolarEdge's API: hourly values nested in JSON, null at night.
sources:
  - files: "solaredge_*.json"
    der_type: solar
    der_id: SolarEdge
    time: {column: date, zone: Europe/Amsterdam}
    energy: {column: value, unit: Wh}
