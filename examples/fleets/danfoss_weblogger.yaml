# A Danfoss weblogger: 13 PV inverters and no irradiance. The ten of one size are the peers.
sources:
  - files: details.txt
    der_type: solar
    der_id: {column: Numero di serie}
    time: {column: Orario di rilevazione, zone: Europe/Rome}
    power: {column: "Potenza [W]", unit: W, only_when: {Stato: 60}}
    peers: [101802N182, 101902N182, 102002N182, 102102N182, 102202N182,
            102302N182, 102402N182, 102502N182, 102602N182, 102702N182]
    resource_from: 0.2
