# The words of device payloads. Every list is one string with commas between its wordings.
# `word*3` is drawn three times as often, and is too basic to be held out of training.
# Wordings are lower-case words: the generator joins, cases and shortens them.

# Parts of keys. Another language falls back on English for a list that it lacks.
languages:
  en:
    today: today*16, day*7, daily*8, d*2, this day, current day*2, todays, cur day, since midnight,
      today so far, td, tdy, of day, intraday, day total, today total, daily total, dly, curr day
    other period: total*9, month*5, year*5, lifetime*4, yesterday*5, monthly*2, yearly*2, week*2,
      this month*2, this year*2, seven days, last seven days*2, last 7 days, annual, all, all time,
      overall, cumulative*2, accumulated, ytd, mtd, m, y, t, tot, sum, life, last month, last year,
      since restart, since reset, since boot, since install, previous day*2, prev day,
      day before, yday, weekly, this week, 30 days, month to today, month until today, hour,
      this hour, last hour, quarter, billing period, ever, mon, cum, acc, grand total, counter,
      daily average, best day, max day, daily record, same day last year, tomorrow, partial
    total: total*8, lifetime*3, all, cumulative, tot, accumulated, overall, life, all time
    energy: energy*16, e*6, power*2, wh*2, kwh*2, watt hours*2, electricity, elec, en, eng, ene, active energy,
      energy sum, amount, value, kilowatt hours, nrg, energy counter, enrg
    # Says generation without any other word.
    yield: yield*9, generation*6, production*6, generated*2, produced*2, gen*2, prod*2, harvest,
      power generation*2, power yield*2, energy yield*2, energy production*2, generated energy,
      produced energy, energy generated, energy produced, yields, output energy, gen energy,
      generating capacity, generation value, solar yield, pv yield, pv generation, pv production,
      solar production, solar generation, harvested, active production, eac, epv, ac yield, cap,
      generate energy, electricity generation, product power, pv power generation, wind generation
    source: pv*9, solar*5, inverter*2, inv, ac, plant, system, site, photovoltaic, array, station,
      production*2, generation*2, panels, output, wind, turbine, pv total, ac output
    flow: export*5, import*5, consumption*6, load*4, grid export*2, grid import*2, feed in*3, use*2,
      battery charge*4, battery discharge*4, charge*3, discharge*3, self use*2, self consumption*2,
      consumed*2, used, usage*2, buy*2, sell*2, bought, sold, purchased, to grid*2, from grid*2,
      to user, house, home, household, local load, backup, eps, bat chg, bat dischg, batt in,
      batt out, charged, discharged, wallbox, ev charger, heat pump, hot water, diverted, exported,
      imported, grid in, grid out, grid purchase, grid feed, net, net consumption, direct use,
      own use, ac charge, apparent, reactive, reactive lead, reactive lag, meter import, demand,
      meter export, storage in, storage out, genset, diesel generator, smart load, heater, loss,
      pv to battery, pv to grid, pv to load, solar to home, grid to battery, battery to load,
      solar consumed, pv self use, pv export, grid supply, drawn, delivered to grid, essential load,
      on grid, surplus, curtailed, standby consumption, chrg, dischrg, cons, imp, exp, grid
    # Other things that are counted by the day, each with its unit.
    counted: income*3/EUR, revenue*2/USD, earnings/GBP, profit/EUR, savings/$, money/€, cost/EUR,
      co2*3/kg, co2 saved/kg, co2 avoided/t, carbon offset/kg, trees/, coal saved/kg, peak power*3/W,
      max power*3/W, pmax/W, peak/kW, max pv power/W, runtime*2/min, run time/h, operating time/h,
      generation time*2/h, production hours/h, full load hours*2/h, equivalent hours/h, amp hours/Ah,
      charge ah/Ah, specific yield*2/kWh/kWp, yield per kwp/, irradiation/kWh/m2, sun hours/h,
      autarky/%, self sufficiency/%, performance ratio/%, max voltage/V, min battery voltage/V,
      max temperature/°C, alarms/, starts/, rain/mm, yield income/EUR, generation revenue/EUR,
      production percent/%, efficiency/%, energy price/EUR, average power/W, feed in time/min
    whole today: today's yield, today's energy, today's production, today's generation, yield of the day,
      energy produced today, generated today, produced today, solar today, energy harvested today,
      daily power yields, power generation today, today's solar, kwh generated today, day's output,
      daily active production, current day energy, production so far today, today's output
    prefix: inv, inverter, pv, solar, sys, plant, dev, webdata, val, sensor, data, stat, rt, ac, m,
      sun2000, sg5k, x1, mppt, spf5000, my, f, i, n, ess, hybrid, reg, info, cnt, meas, mod103
    stale: last good*4, previous*4, forecast*4, yesterday*4, last known, cached, prev, last valid,
      last good values, previous report, previous day, last month, ytd, year to date, lifetime,
      tomorrow, example, defaults, limits, thresholds, backup copy, old, stale, last week, prior,
      last known good, previous period, last successful, simulation, before reset, archived, mtd
    current: current*4, today*3, latest*2, now, live, actual, present, data, this period, report
    forecast: forecast*6, prognosis, pv forecast*2, solar forecast*2, outlook, fcst, forecasts,
      production forecast, weather forecast, solcast
    site: total*5, site*3, plant*2, system*2, totals*2, summary, station, sum, overall, all inverters,
      aggregate, overview, combined
    inverter: inverter*8, device*2, inv*2, unit, micro, converter, microinverter
    string: string*3, mppt*3, pv*3, channel, ch, dc, input, tracker, panel, module, port, epv
    counters: energy*4, statistics*2, stats*2, counters, summary, overview, totals, kpi, metering,
      energy data, balance, readings, values, measurements, aggregates, accumulators
    envelope: data*9, result*4, body*2, response, payload*2, datas, content, obj, overview, info,
      realtime, real time data, results, live, values, attributes, data item map, inverter, plant,
      station, site, solar, pv, detail, record, snapshot, telemetry, reported, state, runtime, kpi
    name: name*5, plant name*2, site name*2, station name, system name, alias, device name, label,
      site, plant, der id, inverter name, title, unit id, asset
    time: timestamp*4, time*4, last update*2, updated at, ts, date time, collect time, last seen,
      reading time, upload time, data time, created at, last report at, sample time, clock
    status: status*8, state*4, inverter status*3, inverter state*2, run state, operating state,
      device status, work mode, mode, running status, op state, status text, condition, health,
      plant status, system status, operation mode, device state, work state, pv status
    sound: ok*5, normal*6, running*4, online*3, producing*2, generating*2, on grid*2, mppt*2, active,
      feed in, grid connected, run, operating, good, working, on, mpp, healthy, standby*3, sleep*2,
      waiting*2, night mode*2, sleeping, idle, starting, checking, wait for sun, self test, night,
      low irradiation, no sun, derating, throttled, bulk, float, absorption, no fault, no error,
      fault cleared, startup, connecting, initializing, standby no irradiation, normal operation
    fault: fault*9, error*4, failure*2, faulted*2, tripped*2, failed*2, permanent fault, fault stop,
      shutdown fault, isolation fault*2, ground fault, arc fault, grid fault, inverter fault*2,
      relay failure, insulation resistance low, emergency stop, locked out, out of service, down,
      hardware failure, stopped by fault, igbt fault, fatal error, pv isolation low, faulty, broken,
      over temperature shutdown, dc overvoltage trip, residual current fault, forced outage,
      unrecoverable fault, error stop, bus voltage fault, gfci failure, converter fault, fault mode
    error: error*4, fault*4, alarm*3, error code*3, fault code*3, errors, faults, alarms, warning,
      fault message*2, error message, active fault*2, active alarm, alarm code, err, failure, trip,
      fault flag, has error, is fault, ground fault, arc fault, isolation fault, fault count, warn code
    no error: 0*14, none*5, null*2, false*4, no*2, ok, no error*2, no fault*2, no alarm, clear,
      inactive, n/a, 0x0000, normal, no active faults, not present
    accessory: logger*3, battery*3, wifi*2, meter*2, cloud, mqtt, bms, dongle, portal, modem, ntp,
      wallbox, weather station, upload, display, ethernet, sd card, ct clamp, update, smart meter
    lost: offline*5, disconnected*2, error*2, fault*2, failed, timeout, not connected, down, lost,
      absent, unreachable, comm error, not installed, unavailable
    history: alarm history*3, fault history*2, last fault*3, last error*2, previous fault, past events,
      cleared alarms, error log, resolved faults, last cleared fault, fault codes supported,
      notify on, possible states, history, last trip reason
  de:
    today: heute*8, tag*4, tages*4, täglich, heutiger, aktueller tag, seit mitternacht
    other period: gesamt*5, monat*4, jahr*4, gestern*4, woche, vortag*2, total, monats, jahres, summe,
      vormonat, vorjahr, seit inbetriebnahme, morgen
    total: gesamt*4, total, summe
    energy: energie*8, e*2, kwh, wh, strom, arbeit, zähler, wirkenergie
    yield: ertrag*9, erzeugung*5, produktion*3, erzeugt*2, pv ertrag, solarertrag, pv erzeugung,
      erzeugte energie, produziert, stromerzeugung, energieertrag
    source: pv*6, solar*3, wr*2, wechselrichter, anlage, balkonkraftwerk, bkw, dach
    flow: verbrauch*5, einspeisung*5, netzbezug*4, bezug*2, eigenverbrauch*3, hausverbrauch*2, ladung,
      batterie ladung, batterie entladung, entladung, wallbox, wärmepumpe, heizstab, direktverbrauch,
      netzeinspeisung, akku geladen, akku entladen, eingespeist, bezogen, überschuss
    counted: vergütung*2/EUR, erlös/EUR, ersparnis/€, co2 einsparung/kg, spitzenleistung/W,
      max leistung*2/W, betriebszeit/h, autarkie/%, spezifischer ertrag/kWh/kWp, sonnenstunden/h
    whole today: tagesertrag*6, tagesenergie*3, tageserzeugung*2, tagesproduktion*2, heutiger ertrag,
      ertrag des tages, heute erzeugt, pv tagesertrag, tagesleistung, tagesarbeit, tagessumme pv
    whole other: gesamtertrag*4, monatsertrag*3, jahresertrag*3, tagesverbrauch*3, tagesbezug,
      tageseinspeisung*2, gesamtenergie*2, vortagesertrag, wochenertrag, jahresverbrauch, zählerstand
    name: name*3, anlage*2, anlagenname, bezeichnung
    time: zeit*2, zeitstempel*2, uhrzeit, datum, letzte aktualisierung, stand
    status: status*4, zustand*2, betriebszustand*2, wr status, betriebsart, gerätestatus
    sound: ok*3, einspeisen*2, einspeisebetrieb, in betrieb*2, normal, netzbetrieb, nachtmodus, warten,
      bereit, mpp, standby, keine störung, läuft, ruhezustand
    fault: störung*5, fehler*4, ausgefallen*2, isolationsfehler, defekt, netzfehler, außer betrieb,
      gerätestörung, gestört, erdschluss
    error: fehler*3, störung*2, fehlercode*2, warnung, meldung, störmeldung
    no error: 0*5, keine*3, kein fehler*2, nein, ok
    history: letzter fehler*2, fehlerspeicher, letzte störung, behobene störungen
    stale: gestern*3, vortag*2, prognose*3, letzter gültiger wert, vormonat, vorhersage
    forecast: prognose*4, vorhersage*2, ertragsprognose, pv prognose
  fr:
    today: jour*6, aujourd'hui*5, du jour*3, journalière*2, quotidienne, journée, auj
    other period: totale*4, mois*4, année*3, hier*4, total*2, mensuelle, annuelle, semaine, veille,
      cumul, depuis installation, demain
    total: totale*3, total*2, cumul
    energy: énergie*8, e, kwh, wh, index
    yield: production*9, prod*3, énergie produite*2, production solaire*2, produit, production pv
    source: pv*4, solaire*4, onduleur*2, panneaux, photovoltaïque
    flow: consommation*5, conso*3, injection*4, soutirage*2, autoconsommation*2, surplus, achat, vente,
      charge batterie, décharge batterie, injectée, consommée, réseau, chauffe eau, maison
    counted: gain*2/EUR, revenu/€, économie/€, co2 évité/kg, puissance max*2/W, durée/h, autonomie/%
    whole today: production du jour*4, production journalière*2, énergie du jour, produit aujourd'hui
    name: nom*3, installation, centrale
    time: horodatage*2, heure*2, date, mise à jour
    status: état*4, statut*3, état onduleur, mode
    sound: ok*3, en marche*2, normal*2, en production, veille*2, attente, nuit, en service
    fault: défaut*4, en panne*4, erreur*2, hors service, défaut isolement, arrêt sur défaut
    error: défaut*2, erreur*2, alarme*2, code erreur
    no error: 0*4, aucun*2, aucune, non, ras, pas de défaut
    history: dernier défaut*2, historique alarmes
    stale: hier*3, prévision*3, veille, précédent
    forecast: prévision*4, prévisions
  es:
    today: hoy*8, día*4, diaria*4, del día*2, de hoy
    other period: total*5, mes*4, año*3, ayer*4, mensual*2, anual*2, acumulada*2, semana, mañana
    total: total*4, acumulada*2, histórica
    energy: energía*8, e, kwh, wh
    yield: producción*8, generación*6, energía generada*2, generado, producido, rendimiento, prod
    source: fv*3, solar*4, pv*2, inversor*2, placas, planta, fotovoltaica
    flow: consumo*6, excedentes*2, vertido*2, exportada*2, importada*2, autoconsumo*2, compra, venta,
      carga batería, descarga batería, inyección, red, consumida, casa
    counted: ahorro*2/EUR, ingresos/€, co2 evitado/kg, potencia máxima*2/W, horas de sol/h, coste/€
    whole today: producción de hoy*2, generación diaria*2, energía del día, generado hoy
    name: nombre*3, planta*2, instalación
    time: fecha*2, hora*2, última actualización
    status: estado*5, estado inversor, modo
    sound: normal*3, ok*2, en marcha, generando*2, en espera*2, funcionando, conectado, noche
    fault: fallo*4, avería*3, error*2, falla*2, fuera de servicio, fallo de aislamiento, averiado
    error: fallo*2, error*2, alarma*2, código de error
    no error: 0*4, ninguno*2, ninguna, no, sin fallos, sin alarmas
    history: último fallo*2, historial de alarmas
    stale: ayer*3, previsión*3, anterior*2, pronóstico
    forecast: previsión*3, pronóstico*2
  it:
    today: oggi*8, giorno*3, giornaliera*5, odierna*2, del giorno, di oggi
    other period: totale*5, mese*4, anno*3, ieri*4, mensile*2, annuale*2, settimana, parziale, domani
    total: totale*4, complessiva, cumulata
    energy: energia*8, e, kwh, wh
    yield: produzione*9, energia prodotta*4, prodotta*2, generazione, resa, prod
    source: fv*4, solare*2, pv*2, inverter*2, fotovoltaico*2, impianto, pannelli
    flow: consumo*5, immessa*3, prelevata*3, autoconsumo*3, immissione, prelievo, venduta, acquistata,
      carica batteria, scarica batteria, consumata, casa, rete
    counted: guadagno*2/EUR, incentivo/€, risparmio/€, co2 evitata/kg, picco*2/W, potenza massima/W
    whole today: produzione giornaliera*3, energia di oggi, prodotto oggi, produzione odierna*2
    name: nome*3, impianto*2
    time: ora*2, data*2, ultimo aggiornamento
    status: stato*5, stato inverter, modalità
    sound: ok*3, normale*2, in funzione*2, in produzione, attesa*2, attesa sole, in marcia, notte
    fault: guasto*5, errore*3, in blocco*2, avaria, fuori servizio, guasto isolamento
    error: errore*2, guasto*2, allarme*2, codice errore
    no error: 0*4, nessuno*2, nessun allarme, no, assente
    history: ultimo guasto*2, storico allarmi
    stale: ieri*3, previsione*3, precedente*2
    forecast: previsione*3, previsioni*2
  nl:
    today: vandaag*9, dag*5, dagelijks, deze dag, huidige dag
    other period: totaal*5, maand*4, jaar*4, gisteren*4, week, deze maand, dit jaar, morgen
    total: totaal*4, totale
    energy: energie*8, e*2, kwh, wh, stroom
    yield: opbrengst*9, opgewekt*5, productie*4, opwek*3, opwekking, geproduceerd
    source: pv*4, zon*2, zonnepanelen*3, omvormer*2, solar, panelen
    flow: verbruik*6, teruglevering*4, teruggeleverd*2, afname*2, eigen verbruik*2, injectie, verbruikt,
      accu geladen, accu ontladen, laadpaal, warmtepomp, net, inkoop
    counted: besparing*2/EUR, verdiend/€, co2 reductie/kg, piekvermogen*2/W, zonuren/h, gas/m3
    whole today: dagopbrengst*5, dagproductie*2, vandaag opgewekt*2, dagtotaal pv
    whole other: maandopbrengst*2, jaaropbrengst*2, totaalopbrengst, dagverbruik*2, meterstand
    name: naam*3, installatie, systeem
    time: tijd*2, datum*2, tijdstip, laatst bijgewerkt
    status: status*5, toestand, status omvormer
    sound: ok*3, normaal*3, in bedrijf*2, actief, wachten, slaapstand, nacht, geen storing
    fault: storing*5, fout*3, defect*2, uitgevallen, buiten bedrijf, isolatiefout
    error: storing*2, fout*2, foutcode*2, alarm
    no error: 0*4, geen*3, nee, geen fouten
    history: laatste storing*2, storingshistorie
    stale: gisteren*3, voorspelling*3, vorige*2
    forecast: voorspelling*3, prognose*2
  pt:
    today: hoje*8, dia*6, diária*4, do dia*2, de hoje
    other period: total*5, mês*4, ano*3, ontem*4, mensal*2, anual*2, acumulada*2, semana, amanhã
    total: total*4, acumulada*2
    energy: energia*8, e, kwh, wh
    yield: geração*9, produção*6, energia gerada*4, gerado*2, produzido, rendimento
    source: fv*3, solar*4, pv*2, inversor*2, usina*2, painéis
    flow: consumo*6, injetada*3, exportada*2, importada*2, autoconsumo*2, compra, venda, consumida,
      carga bateria, descarga bateria, rede, excedente, créditos
    counted: economia*2/R$, receita/BRL, renda/R$, co2 evitado/kg, potência máxima*2/W, árvores/
    whole today: geração do dia*3, geração diária*2, energia do dia*2, produção de hoje, gerado hoje
    name: nome*3, usina*2, instalação
    time: data*2, hora*2, última atualização
    status: estado*3, status*3, situação*2
    sound: normal*3, ok*2, gerando*3, em operação, aguardando*2, ligado, em espera
    fault: falha*5, erro*3, avaria*2, com defeito, fora de serviço, falha de isolamento
    error: falha*2, erro*2, alarme*2, código de erro
    no error: 0*4, nenhum*2, nenhuma, não, sem falhas
    history: última falha*2, histórico de alarmes
    stale: ontem*3, previsão*3, anterior*2
    forecast: previsão*4, previsões

# Other readings by topic, then by unit. `#` stands for each string or phase in turn, `titles` names
# the topic's block, `plain` has no unit, and `=list` takes its value from that list under `values`.
topics:
  power:
    titles: power, live, now, realtime, current, instant, power flow, output
    W: power*4, pac*3, current power*3, ac power*2, pv power*3, output power*2, active power*2, p,
      watts now, w now, power now, solar power, now p, ppv, p ac, inverter power, generation power,
      production power, real time power, total power, total active power, current production,
      solar generation now, last report watts, instant power, watts, actual power, feed in power,
      load power, grid power, house load, consumption, pv, solar, production, generation, out power
    kW: current output, power output, rated power*2, nominal power, peak power, max power, pv now
    kWp: capacity*2, installed capacity*2, system size, plant size, installed power
    "%": power limit, efficiency, load percent, rel autonomy, rel self consumption, limit relative
  dc:
    titles: dc, pv, strings, mppt, input, solar, array, panels
    V: pv# voltage*3, vpv#*2, udc, vdc#, dc voltage*2, string# voltage, pv# volt, u pv#, mppt# v,
      bus voltage, panel voltage, input voltage, pv voltage*2, p bus voltage, n bus voltage, voc
    A: pv# current*3, ipv#*2, idc, dc current*2, string# current, i pv#, mppt# i, input current
    W: pv# power*3, ppv#*2, pdc, dc power*2, mppt# power, string# power, input power, total dc power
    kOhm: insulation resistance, riso, iso
    mA: leakage current, gfci, dci, residual current
    W/m2: irradiance, irradiation, poa
  ac:
    titles: ac, grid, output, mains, phases, inverter, line
    V: grid voltage*3, vac*2, uac, ac voltage*2, l# voltage*2, vac#, phase# voltage, u l#, rms voltage,
      line voltage, v grid, output voltage, eps voltage, voltage*2, phase a voltage, vab
    A: grid current*2, iac*2, ac current, l# current*2, iac#, phase# current, rms current, current*2
    Hz: frequency*3, fac*2, grid frequency*2, freq, f grid, ac frequency, hz
    W: l# power, pac#, phase# power, grid power, export limit, backup power
    var: reactive power*2, q, qac, react pwr
    VA: apparent power*2, s, apprnt pwr
    plain: power factor*2, pf*2, cos phi, thd, phase count
  health:
    titles: temperatures, diagnostics, device, health, system, internal, misc
    °C: temperature*4, temp*2, inverter temperature*2, heatsink temp*2, ambient temp, module temp,
      radiator temperature, internal temp, ipm temperature, boost temp, cabinet temp, tmp cab
    h: total hours, h total, operating hours, total run time, work time total, hours on grid
    s: uptime*2, countdown, reconnect time, data age, poll interval, start delay
    rpm: fan speed, fan# speed
    plain: operating days*2, days online, run days, day of week, day, month, year, derating mode,
      start count, led color, mgmt timer, status code, safety country, day sequence number, events
  battery:
    titles: battery, storage, bms, batt, ess, accumulator, pack
    "%": soc*4, battery soc*3, soh*2, state of charge, battery level, dod, min soc, reserve, percent full
    V: battery voltage*3, vbat, cell# voltage, max cell voltage, min cell voltage, float voltage
    A: battery current*2, ibat, charge current limit, discharge current limit, max charge current
    W: battery power*3, charge power, discharge power, p akku, pbat
    kWh: battery capacity*2, remaining energy, usable capacity, stored energy, energy left, rated energy
    Ah: consumed ah, remaining capacity, design capacity
    °C: battery temperature*2, cell temp, bms temp
    plain: cycles*2, cycle count, module count, time to go
    =charging: battery mode, battery state, charge state
  info:
    titles: info, device, meta, about, device info, details, system, config, nameplate
    =serial: serial*3, sn*3, serial number*2, inverter sn, device sn, logger sn, uid, part number,
      datalog sn, guid, plant code, eid
    =model: model*3, type*2, device type, product, device model, inverter type, manufacturer, brand
    =version: firmware*3, version*2, sw version, fw, hw version, dsp version, arm version, api version
    =zone: timezone*2, tz
    =flag: enabled, reachable, has battery, is hybrid, public, has meter, poll enabled, producing, dst
    =currency: currency
    =day: install date, commissioned, created, first report, warranty end, date
    plain: id*2, plant id, device id, site id, address, slave id, modules, latitude, longitude, tilt,
      azimuth, user id, zip, index, order, type code, inverter count, tariff, price per kwh, interval
  network:
    titles: network, wifi, logger, comm, connection, gateway
    dBm: rssi*3, wifi signal, signal strength
    =address: ip*2, ip address, host, gateway, dns, mac
    =network: ssid*2, hostname, interface
    =flag: connected, dhcp, cloud connected, mqtt connected, update available
    plain: port, channel, free heap, rx success, rx fail, tx count, retries, baud rate, crc errors, seq
  weather:
    titles: weather, environment, ambient, conditions, outdoor, weather station
    °C: outdoor temp*2, temp max, temp min, dew point, feels like, indoor temp, soil temp
    "%": humidity*3, cloud cover, precipitation chance
    hPa: pressure*2, barometer
    m/s: wind speed*2, wind gust, max daily gust
    mm: rain today*2, daily rain*2, rain rate, rain month, et day
    W/m2: solar radiation*2, ghi
    MJ/m2: solar radiation today, daily insolation
    plain: uv index*2, wind direction, lux, lightning today
    =clock: sunrise*2, sunset*2
    =sky: condition, sky, icon
  turbine:
    titles: turbine, wtg, nacelle, rotor, wind
    m/s: wind speed*4, avg wind, gust, cut in speed
    rpm: rotor speed*3, generator speed*2, rpm
    deg: pitch angle*2, yaw, nacelle position, wind direction*2
    °C: gearbox oil temp, bearing temp, generator temp, nacelle temp
    kW: active power*3, power setpoint, dump load
  meter:
    titles: meter*2, smart meter*2, grid meter, p1 meter, energy meter, submeter, utility meter
    kWh: import t#*2, export t#*2, total import*2, total export*2, meter reading, tariff# counter,
      energy delivered tariff#, energy returned tariff#, total returned, act energy in
    W: power delivered, power returned, active power l#*2, net power, demand, monthly peak demand
    m3: gas total*2, gas today, water today, daily gas
    plain: active tariff*2, voltage sags l#, power failures, meter id, ct ratio, obis, smr version
  charger:
    titles: wallbox*3, ev charger*3, evse*2, charge point, charging station, loadpoint, car
    kWh: session energy*3, charged energy*2, energy added, last session, energy limit
    A: charging current*2, max current, cable limit, pilot current, offered current
    W: charging power*3, charge rate
    km: range added, vehicle range, odometer
    =flag: car connected*2, plugged in*2, cable locked, charging, rfid required, solar mode
    plain: connector id, transaction id, sessions today, vehicle soc, phases in use
  plug:
    titles: smart plug*3, socket*2, outlet, plug*2, washing machine, fridge, dishwasher, dryer, lamp,
      freezer, aquarium, office desk, air conditioner, pool pump, switch, television
    =switch: relay*3, relay state*2, switch*2, child lock, led, power on state, socket state
    W: load*2, standby threshold, overload limit, power draw*2
    s: on time*2, auto off timer, on since
    plain: brightness, link quality, relay cycles, switch count
  heating:
    titles: heat pump*4, boiler*2, hvac, water heater, solar thermal*2, heating, thermostat, chp
    °C: flow temp*3, return temp*3, dhw temp*2, setpoint*2, room temp, tank top, collector temp, brine in
    kWh: heat produced today*2, heat generated today, thermal yield today*2, daily heat output,
      heating energy, dhw energy today, heat yield total, cooling today
    l/min: flow rate*2
    bar: water pressure, refrigerant pressure
    plain: cop*3, compressor starts*2, defrost count, compressor speed, heating curve, burner starts
  server:
    titles: server*2, host, node, ups*2, pdu*2, router, rack, nas, miner, cluster
    "%": cpu*3, memory used*2, disk usage*2, ups load, cache hit rate, packet loss
    MB: traffic today*2, rx today, daily download, swap, logs generated today
    ms: latency*2, response time, ping
    plain: requests today*2, load average, processes, daily active users, reports generated today,
      jobs failed, blocked today, hashrate, blocks produced today, connections, threads
  factory:
    titles: production line*2, machine, press, packaging, well, dairy, brewery, printer, fund
    pcs: parts produced today*3, daily output pieces*2, good parts, scrap count*2, shift target
    "%": oee*2, first pass yield*2, dividend yield, reject rate
    l: milk yield today, daily water production, litres today, oil production barrels
    s: cycle time*2, takt time
    plain: shift*2, batch, order number, operator id, spindle speed, units per hour
  de:
    titles: werte, messwerte, wechselrichter, aktuell
    W: leistung*3, aktuelle leistung*3, pv leistung*2, wirkleistung, netzleistung, ac leistung,
      leistung string#, hausverbrauch, batterieleistung, erzeugung aktuell, nennleistung
    V: spannung*2, netzspannung*2, dc spannung#, pv spannung, spannung l#, batteriespannung
    A: strom*2, netzstrom, dc strom#, strom l#, ladestrom
    Hz: frequenz, netzfrequenz*2
    °C: temperatur*2, kühlkörper, außentemperatur
    "%": ladezustand*2, wirkungsgrad, autarkiegrad, eigenverbrauchsquote, leistungsbegrenzung
    h: betriebsstunden*2, einspeisezeit
    =serial: seriennummer*2
  fr:
    titles: mesures, onduleur, valeurs
    W: puissance*3, puissance instantanée*2, puissance pv*2, puissance réseau, puissance crête
    V: tension*2, tension réseau*2, tension pv#, tension batterie
    A: courant*2, intensité, courant pv#
    Hz: fréquence*2
    °C: température*2
    "%": charge batterie, rendement, taux autoconsommation
    =serial: numéro de série*2
  es:
    titles: medidas, inversor, datos
    W: potencia*3, potencia actual*2, potencia fv*2, potencia red, potencia nominal
    V: tensión*2, tensión red*2, voltaje pv#, voltaje batería
    A: corriente*2, intensidad, corriente pv#
    Hz: frecuencia*2
    °C: temperatura*2
    "%": nivel batería, eficiencia, autosuficiencia
    =serial: número de serie*2
  it:
    titles: misure, inverter, dati
    W: potenza*3, potenza istantanea*2, potenza fv*2, potenza rete, potenza stringa#
    V: tensione*2, tensione rete*2, tensione stringa#, tensione batteria
    A: corrente*2, corrente rete, corrente stringa#
    Hz: frequenza*2
    °C: temperatura*2
    "%": livello batteria, efficienza, rendimento
    =serial: matricola, numero di serie*2
  nl:
    titles: metingen, omvormer, actueel
    W: vermogen*3, huidig vermogen*2, actueel vermogen*2, pv vermogen, vermogen string#
    V: spanning*2, netspanning*2, spanning pv#, accuspanning
    A: stroom*2, netstroom, stroom pv#
    Hz: frequentie*2
    °C: temperatuur*2
    "%": laadniveau, rendement
    =serial: serienummer*2
  pt:
    titles: medições, inversor, dados
    W: potência*3, potência atual*2, potência fv*2, potência instalada, potência ativa
    V: tensão*2, tensão rede*2, tensão pv#, tensão bateria
    A: corrente*2, corrente rede, corrente pv#
    Hz: frequência*2
    °C: temperatura*2
    "%": nível bateria, eficiência
    =serial: número de série*2
  envelope:
    titles: head, header, meta, status, request
    plain: code*3, errno, error code, status code, ret, fail code, result code, total, page, count, took
    =outcome: msg*3, message*2, status*2, reason, result msg, error msg, user message
    =flag: success*3, ok, cached, has error
    =serial: request id*2, trace id, token, req serial num, sn

values:
  serial: 7E21A04C9B, SN2204118830, 122107031942, A1B2C3D4E5, BX40917752, 1161-8042-77, H1S2602J,
    9f3c2a1e-77b0-4c1d, NLD5083K21, XXXXXXXX, "REDACTED", 2306178841, ********, e4a91c
  model: SUN-5K, SG5.0RS, Symo 8.2-3-M, SB3.6, MIN 3000TL-X, GW5000-EH, X1-Hybrid, SE5000H, HM-800,
    string inverter, hybrid, SUN2000-6KTL, PIKO 5.5, Fronius, Growatt, SMA, Huawei, GoodWe, Solis,
    Deye, Sungrow, SolaX, Enphase, SmartSolar MPPT, microinverter, PV inverter, Kostal, Sofar
  version: 1.2.3, v2.14.0, 3.18.7-1, V1.07, D7.0.88, 0x0213, R4.10.35, 2024.3.1, H4.01.38Y1.0.09W
  zone: UTC, Europe/Berlin, Australia/Sydney, America/Denver, GMT+8, +01:00, Europe/Amsterdam
  flag: true*3, false*2, 1, 0
  switch: ON*2, OFF*2, on, off, true
  currency: EUR, USD, GBP, AUD, €, BRL, ZAR
  day: "{date}"
  clock: "{time}"
  address: 192.168.1.40, 10.0.0.17, 192.168.178.52, 0.0.0.0, AC:1F:0B:22:9E:41
  network: HomeNet, iot, wlan0, garage-ap, esp-4f21
  charging: charging, discharging, idle, standby, float, full, disabled
  sky: sunny, cloudy, rain, partly cloudy, clear, overcast
  outcome: success*3, ok*2, OK, Success, operation successful, null, no error, done
  missing: null*5, None, N/A, --, unknown, unavailable, NaN, nan, undefined, -

# Keys as makers spell them: the day counter's, those of other energies, and the rest.
# A `>` leads from a block to its member.
makers:
  - DAY_ENERGY | YEAR_ENERGY TOTAL_ENERGY | PAC FAC IAC IDC UAC UDC DeviceStatus>ErrorCode DeviceStatus>StatusCode
  - E_Day | E_Year E_Total | P_PV P_Grid P_Load P_Akku rel_Autonomy rel_SelfConsumption
  - lastDayData>energy | lifeTimeData>energy lastYearData>energy lastMonthData>energy | lastDayData>revenue currentPower>power
  - energy_today | energy_lifetime | system_id current_power size_w modules last_report_at operational_at
  - wattHoursToday | wattHoursSevenDays wattHoursLifetime | wattsNow
  - production>whToday | production>whLifetime production>whLastSevenDays consumption>whToday consumption>whLifetime | production>wNow production>vahToday production>varhLagToday consumption>wNow consumption>rmsVoltage
  - day_power | month_power total_power day_use_energy day_on_grid_energy | day_income total_income real_health_state
  - day_cap | total_cap mppt_1_cap mppt_total_cap | active_power mppt_power efficiency elec_freq pv1_u pv1_i
  - dailyEnergy | monthEnergy yearEnergy cumulativeEnergy | realTimePower dailyIncome co2Reduction
  - daily_yield_energy | accumulated_yield_energy grid_exported_energy storage_current_day_charge_capacity | input_power day_active_power_peak
  - daily_power_yields | total_power_yields monthly_power_yields daily_export_energy daily_import_energy | total_active_power daily_running_time total_dc_power
  - e_day | e_total e_day_exp e_day_imp e_load_day e_bat_charge_day e_bat_discharge_day | h_total ppv vpv1 ipv1 vgrid fgrid
  - eday | etotal emonth eDayBuy eDaySell | iday itotal out_pac hour_total tempperature
  - eacToday | eacTotal epv1Today epv2Today etoUserToday etoGridToday | pac ppv vpv1 fac timeTotal
  - epvToday | epvTotal elocalLoadToday etoGridToday echargetoday edischarge1Today | ppv pLocalLoad vBat SOC
  - powerToday | powerTotal | pac ppv1 vpv1 ipv1 vacr iacr fac ipmTemperature
  - todayEnergy | totalEnergy monthEnergy | currentPower nominalPower plantMoneyText totalMoneyText invTodayPpv
  - pvenergytoday | pvenergytotal epv1today epv2today epvtotal | pvpowerin pvpowerout pv1watt pvfrequentie pvgridvoltage totworktime
  - TodayGenerateEnergy | TotalGenerateEnergy PV1EnergyToday EnergyToGridToday LocalLoadEnergyToday | InputPower OutputPower TWorkTimeTotal
  - yieldtoday | yieldtotal feedinenergy consumeenergy | acpower feedinpower powerdc1 powerdc2 batPower soc inverterType
  - eToday | eMonth eYear eTotal gridSellTodayEnergy gridPurchasedTodayEnergy homeLoadTodayEnergy | pac uPv1 iPv1 fullHour inverterTemperature
  - dayEnergy | monthEnergy yearEnergy allEnergy | dayIncome allIncome power capacity fullHour
  - etoday | emonth eyear etotal | pac efficiency income totalPower
  - Etdy_ge1 | Et_ge0 Etdy_use1 Etdy_pu1 Etdy_cg1 Etdy_dcg1 | APo_t1 DPi_t1 DV1 DC1 AV1 A_Fo1
  - generationValue | generationMonth generationTotal useValue gridValue buyValue chargeValue | generationPower usePower batterySoc
  - today | month cumulative | errno
  - todayYield | PVEnergyTotal generation feedin gridConsumption | generationPower pvPower loadsPower invTemperation
  - Statistic:Yield:Day | Statistic:Yield:Month Statistic:Yield:Total Statistic:EnergyHome:Day Statistic:EnergyHomePv:Day | Statistic:Autarky:Day Statistic:CO2Saving:Day Dc_P Home_P
  - History/Daily/0/Yield | Yield/User Yield/System | Yield/Power History/Daily/0/MaxPower Pv/V Dc/0/Voltage
  - YieldDay | YieldTotal | Power U_DC I_DC P_DC U_AC P_AC F_AC Temp Efficiency Irradiation
  - today_eq | month_eq year_eq total_eq | real_power co2_emission_reduction plant_tree capacitor
  - dtu_daily_energy | pv_data>energy_total pv_data>energy_daily | dtu_power pv_data>port_number pv_data>voltage
  - today_energy | lifetime_energy | current_power qty_of_inverters qty_of_online_inverters ecu_id
  - webdata_today_e | webdata_total_e | webdata_now_p webdata_rate_p webdata_utime cover_sta_rssi
  - i_eday | i_eall | i_pow i_pow_n i_last_t g_sn
  - e-today | e-total | p-ac t-today t-total maxPower v-pv1 i-pv1 v-grid CO2
  - todayElectricity | monthElectricity yearElectricity totalElectricity | nowPower todayGridIncome todayAlarmNum totalReduceCo2
  - GriEgyTdy | GriEgyTot | GriPwr
  - etd | eto | hto pac fac tmp pf vac vpv ipv
  - epv | eCharge eDischarge eGridCharge eInput eOutput | eChargingPile
  - pv_today | pv_month pv_to_date | pv_now consumption_now
  - todayYielding | totalYielding todayCharging todayDischarging todayImport todayExport todayUsage | soc
  - PV_Generation_Today | PV_Generation_Total Load_Consumption_Today Energy_Purchase_Today Energy_Selling_Today | Power_PV1 Frequency_Grid
  - e_pv_day | e_pv1_day e_pv2_day e_grid_in_day e_grid_out_day e_battery_charge_day | p_pv1 v_pv1 f_ac1
  - energy_generation | energy_consumption | power_generation power_consumption normalized_output
  - yieldDAY | yieldYESTERDAY yieldMONTH yieldYEAR yieldTOTAL consumptionDAY | powerAC powerDC voltageAC
  - m64061_1_DayWH | m64061_1_WeekWH m64061_1_MonthWH m64061_1_YearWH m103_1_WH | m103_1_W m160_1_DCW_1 m103_1_Hz

# What stands above a pasted payload.
openings: |-
  $ curl -s http://192.168.1.<<40|112>>/<<api/v1/status|status.json|data|api/live>><<| | jq .>>
  pi@raspberrypi:~ $ <<python3 read_inverter.py|./poll.sh|cat /tmp/last.json|node index.js>>
  $ mosquitto_sub -h <<localhost|broker>> -t '#' -v
  <<GET|POST>> /<<api/v2/overview|v1/device/realtime|rest/items>> HTTP/1.1
  HTTP/1.1 200 OK\nContent-Type: <<application/json|text/plain>>\nContent-Length: 912\n
  {stamp} <<DEBUG|INFO>> <<(MainThread) [coordinator]|poller:|>> <<Received data|Response|got|payload>>:
  <<Here is|This is|Below is>> what <<I get back|the API returns|mine prints|the script shows>>:
  <<Hi all, any|Any>> idea how to <<get this into Grafana|parse this|make a sensor from this>>?
  <<Output|Result|Response|Example response|Raw data|Debug log|Sample>>:
  Since the <<update|last release>> from 3 days ago it looks like this<<:|, thanks for looking>>
  ```<<json|yaml||text>>
  <<Hier die Ausgabe|Voici la réponse|Dit krijg ik terug|Ecco il risultato|Esta es la salida>>:
  # <<captured|polled|saved>> {stamp}
  PS C:\Users\me> Invoke-RestMethod $url
  >>> <<print(data)|await client.get_data()|pprint(device.read_all())>>

# Layouts of lines. Each reading fills `line`; its blocks' names come before its key, joined by
# `path`, or stand above it as a `section`. A layout that has `$unit` shows units by itself. `spaced`
# is the chance that keys are plain words, and `repeats` that several snapshots follow one another.
layouts:
  - {line: "$key<<: |: | = |=|:| >>$value <<$unit|$unit|[$unit]>>", section: "<<[$title]|$title:|-- $title --|== $title ==>>", spaced: 0.7, weight: 4}
  - {line: "$padded<<: | |= >>$value $unit", section: "<<\n$title|$title:|--- $title --->>", spaced: 0.7, weight: 3}
  - {line: "$key<< (| [>>$unit<<)|]>>: $value", path: " ", spaced: 0.8}
  - {line: "$key<<: |=| = |\t>>$value", path: "<<.|_>>", weight: 2}
  - {line: "<<|{stamp} >><<solar|home/pv|tele/dev1|energy|N/c0619ab1|house/garage|sensors>>/$key<< | = |: | -> >>$value", path: /, weight: 4, repeats: 0.1}
  - {line: "<<Topic|topic|PUBLISH>>: <<home|iot|devices/4>>/$key<<, | >><<Payload|payload|message>>: $value", path: /}
  - {line: "{stamp} <<INFO |DEBUG |[info] |poller[812]: |>>$key<<: |=| = >>$value<< $unit|>>", path: ., spaced: 0.3, weight: 3, repeats: 0.3}
  - {line: "[{time}][D][sensor:094]: '$key': Sending state $value $unit with 1 decimals of accuracy", path: " ", spaced: 0.9, repeats: 0.2, most: 20}
  - {head: "{stamp}<< | INFO | - |: | data: >>", line: "$key<<=|=|: |:| >>$value<<$unit| $unit||>>", join: "<< |, |; |  >>", path: _, spaced: 0.15, weight: 6, repeats: 0.6, most: 10}
  - {head: "<<|[{time}] >>", line: "$key: $value $unit", join: " | ", path: " ", spaced: 0.8, repeats: 0.4, most: 8, weight: 2}
  - {line: "<<$register|0x$register|[$register]|Reg $register:>> $padded $value $unit", path: " ", spaced: 0.5, weight: 2}
  - {line: "<<register|addr|reg>>=$register <<raw=0x$register |len=2 |>>name=$key value=$value <<unit=$unit|>>", path: .}
  - {head: "registers:\n  0x0003: 0x01f4\n  0x0004: 0x0000\n  0x003c: 0x00a1\n<<decoded|signals|values>>:\n", line: "  $key: $value<< $unit|>>", path: _}
  - {line: "$key: \t\t $key = $value $unit", path: _}
  - {head: "<<|+------+------+------+\n>>| <<Name|Parameter|Sensor|Register>> | Value | Unit |\n|------|------|------|\n", line: "| $padded | $value | $unit |", path: " ", spaced: 0.6, weight: 2}
  - {head: "<<name,value,unit\n|>>", line: "$key,$value,$unit", path: .}
  - {line: "<<# TYPE $key gauge\n||>><<solar_|exporter_||>>$key<<{instance=\"10.0.0.5:9100\"}|{job=\"poll\",sn=\"A1204\"}|>> $value", path: _, case: snake, numeric: true, weight: 2}
  - {line: "<<device_reading|modbus_value|sensor>>{name=\"$key\",unit=\"$unit\"} $value", path: _, numeric: true}
  - {head: "<<readings|measurement|modbus>>,<<host=pi|device=dev1,location=home>> ", line: "$key=$value", join: ",", tail: " 1715683200000000000", path: _, numeric: true, repeats: 0.4, most: 25, weight: 2}
  - {line: "sensor.<<|home_|garage_>>$key<<: | |  >>$value<< $unit|>>", path: _, case: snake, weight: 2}
  - {line: "<state sensor.$key=$value; unit_of_measurement=$unit, friendly_name=$key @ {stamp}>", path: _, case: snake, most: 12}
  - {head: "[", line: "{\"entity_id\": \"sensor.$key\", \"state\": \"$value\", \"attributes\": {<<\"state_class\": \"measurement\", |>>\"unit_of_measurement\": \"$unit\"}<<, \"last_updated\": \"{stamp}\"|>>}", join: ",\n", tail: "]", path: _, case: snake, most: 15, weight: 2}
  - {head: "<<<script type=\"text/javascript\">\n|>>", line: "<<var |var |let |window.|>>$key<< = |=>>\"$value\";", tail: "<<|\nfunction init() { show(1); }\n</script>>>", path: _, weight: 3}
  - {head: "<html><head><title><<Status|Monitor|Home>></title><meta http-equiv=\"refresh\" content=\"30\"></head><body>\n<<<table border=\"1\">|<table width=\"100%\">|<table>>>\n", line: "<tr><<<td>|<td class=\"label\">|<td width=\"200\">>>$key<<|:>></td><<<td>|<td align=\"right\">|<td bgcolor=\"#EAF7F7\">>>$value<< |</td><td>|&nbsp;|</td>\n<td>>>$unit</td></tr>", section: "<tr><th colspan=\"3\">$title</th></tr>", tail: "\n</table></body></html>", spaced: 0.95, weight: 4, most: 40}
  - {head: "<div class=\"<<panel|card>>\">\n", line: "<<<div><span class=\"name\">$key</span> <b>$value</b> $unit</div>|<li>$key: <strong>$value $unit</strong></li>|<dt>$key</dt><dd>$value $unit</dd>|$key: $value $unit<br>>>", section: "<h3>$title</h3>", tail: "\n</div>", spaced: 0.9, weight: 2, most: 40}
  - {line: "<span id=\"$key\">$value</span><< $unit|>>", path: _, most: 30}
  - {head: "<?xml version=\"1.0\"?>\n<root><Device>\n", line: "  <<<Measurement Value=\"$value\" Unit=\"$unit\" Type=\"$key\"/>|<item name=\"$key\" value=\"$value\" unit=\"$unit\"/>|<Channel key=\"$key\" unit=\"$unit\">$value</Channel>>>", tail: "\n</Device></root>", path: ., weight: 2}
  - {line: "$key\n$value<< |\n|>>$unit", section: "\n$title", spaced: 1, weight: 2, most: 20}
  - {head: "<<GET /update?|POST /api/push |>>", line: "$key=$value", join: "&", path: _, most: 20}
  - {head: "<<Reading|Status|DeviceData|Snapshot>>(", line: "$key=$value", join: ", ", tail: ")", path: _, most: 40}
  - {line: "<<setstate dev1 {stamp} |  {stamp}   >>$padded $value", path: _}
