# Parts of invented DER names.
places: [Alder, Ashby, Aspen, Beacon, Birch, Blackwater, Bracken, Brook, Castle, Cedar, Chalk, Cliff,
  Clover, Copper, Crane, Crow, Delta, Eagle, Elm, Falcon, Fen, Fern, Flint, Fox, Glen, Granite, Harbour,
  Hawthorn, Hazel, Heather, Heron, Highfield, Holly, Iron, Juniper, Kestrel, Lake, Larch, Linden, Long,
  Maple, Marsh, Meadow, Mill, North, Oak, Otter, Pine, Poplar, Prairie, Quarry, Raven, Red, River, Rowan,
  Sage, Salt, Sandy, Silver, South, Spring, Stone, Thorn, Upper, West, Willow, Yew, Sierra, Lindau, Mühlberg]
features: [Hill, Farm, Ridge, Lane, Park, Bay, Point, Valley, Creek, Field, School, Depot, Works, Bank,
  Flats, Gate, Cross, End, Court, Street, Mesa, Moor, Dairy, Library, Wharf, East, West, Business Park]
solar:
  suffixes: [PV, Solar, Array, Rooftop, Solar Farm, Carport]
  tags: [PV, INV, SOLAR, SOL, ARR, DER, SPV, UNIT, pv, inv, solar, DER_SOLAR, PVS, Solar_DER, roof, DER-S]
wind:
  suffixes: [Wind, Turbine, Wind Farm, WTG]
  tags: [WT, WTG, WIND, T, WEA, TURB, DER, WEC, wt, wtg, wind, DER_WIND, Wind_DER, turbine, R, DER-W]
months:
  de: [Januar, Februar, März, April, Mai, Juni, Juli, August, September, Oktober, November, Dezember]
  fr: [janvier, février, mars, avril, mai, juin, juillet, août, septembre, octobre, novembre, décembre]
  es: [enero, febrero, marzo, abril, mayo, junio, julio, agosto, septiembre, octubre, noviembre, diciembre]
  it: [gennaio, febbraio, marzo, aprile, maggio, giugno, luglio, agosto, settembre, ottobre, novembre, dicembre]
  nl: [januari, februari, maart, april, mei, juni, juli, augustus, september, oktober, november, december]
  pt: [janeiro, fevereiro, março, abril, maio, junho, julho, agosto, setembro, outubro, novembro, dezembro]
