# NREL's RSF II array. The time column has no name, and its dates could be read either way.
sources:
  - files: nrel_RSF_II.csv
    der_type: solar
    der_id: RSF II
    time: {column: column_1, format: "%m/%d/%Y %H:%M"}
    power: {column: ac_power_kw_1137, unit: kW}
    irradiance: {column: poa_irradiance__1055, unit: W/m2}
    rated_kw: 408
