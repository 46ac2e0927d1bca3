# A Greenbyte status log on its own: hours, and no energy.
# Its "Wind < start wind" lasts seconds though the calm lasts hours, so codes begin the states.
sources:
  - files: "Status_*.csv"
    der_type: wind
    der_id: {title: "Turbine: (.+)"}
    time: {column: Timestamp start, zone: UTC}
    events:
      end: Timestamp end
      category: IEC category
      code: Code
      starts: {100210: service, 10: resource, 65: resource}
      stops: {Status: Stop}
