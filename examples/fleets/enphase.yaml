# An Enphase custom report: hourly energy in local time. The file's name holds the system's number.
sources:
  - files: "*_custom_report.csv"
    der_type: solar
    der_id: {path: '(\d+)_custom_report'}
    time: {column: Date/Time, zone: Europe/Amsterdam, format: "%m/%d/%Y %H:%M"}
    energy: {column: Energy Produced (Wh), unit: Wh}
