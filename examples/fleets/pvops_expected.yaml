# A 20 MW PV plant from pvOps: hourly, daytime rows only, with its own expected power.
sources:
  - files: example_prod_with_covariates.csv
    der_type: solar
    der_id: {column: randid}
    time: {column: date}
    power: {column: generated_kW, unit: kW}
    expected_power: {column: expected_kW, unit: kW}
    irradiance: {column: irrad_poa_Wm2, unit: W/m2}
