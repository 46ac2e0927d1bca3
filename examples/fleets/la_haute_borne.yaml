# ENGIE's La Haute Borne wind farm: four turbines in one 10-minute SCADA file.
# Put this file beside the export's power_curve.csv.
sources:
  - files: "la-haute-borne-data-*.csv"
    der_type: wind
    der_id: {column: Wind_turbine_name}
    time: {column: Date_time, zone: Europe/Paris}
    power: {column: P_avg, unit: kW}
    wind_speed: {column: Ws_avg, unit: m/s}
    power_curve: power_curve.csv
