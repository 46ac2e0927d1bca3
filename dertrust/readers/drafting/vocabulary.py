"""What a header says of its column, in English, German, French, Spanish, Italian and Dutch.

The patterns are for `plain_words`: lower case, with no accents, and with spaces between words.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from dertrust.fleet.headers import HEADER_WORDS

_WEATHER_ONLY = (
    r"humid|feucht|humedad|umidita|vochtig|\brh\b|pressure|druck|pression|presion|luchtdruk|barom"
    r"|\brain|precip|regen\b|pluie|lluvia|pioggia|neerslag|niederschlag|snow|schnee|\bdew|\bcloud"
    r"|\buv\b|albedo|zenith|azimuth|\bdni\b|\bdhi\b"
    r"|diffus|direct normal|\bclear|\bcsky|\blux\b|density"
    r"|direction|richtung|richting|direccion|direzione|\bdir\b|gust|boe\b|turbulen|visibil"
)
_LIGHT = (
    rf"{HEADER_WORDS['irradiance']}|radiation|radiazione|straling|rayonnement|ensoleill|eclairement"
    r"|pyran|\b(irr|rad|gii|gpoa|glob)\b|sol ?irr|global|\bk?wh? ?m ?2\b|ref ?cell|plane of array"
)
_WIND_SPEED = (
    r"wind ?(speed|spd|sp\b|geschw|snelh|vel)|\bwind (m ?s|km ?h|mph|avg)|\bws\b|\bw ?spd|\bv ?wind"
    r"|(vitesse|velocidad|velocita).*(vent|viento)|^(vento|viento|vent|wind)\b( m s| km h)?$"
)
_TEMPERATURE = r"temp(?!s\b|o\b)|\bt ?(mod|amb|cell|air)\b|\btmp"
_MODULE = r"modul|\bt?mod\b|cell|panel|pannell|paneel|\bbom\b|back"
_AIR = r"amb|\bt?air|outdoor|outside|aussen|umgebung|\bluft|exter|estern|buiten|omgeving"

# Other quantities, and figures that are about output but are not what was delivered.
_NO_OUTPUT = (
    r"(?<!to)volt|spann|tension|\btens\b|\b(amps?|ampere|corr)\b|corriente|corrente\b|courant|stroomsterkte"
    r"|\bcurrent\b(?! (\w+ )?(power|gen|prod|yield|output|day))|freq|\bhz\b|\bohm|\brpm\b|torque"
    r"|\b([km]?var?h?|[km]?wp)\b|react(?!or)|blind|reatt|apparent|aparent|schein|fa[ck]tor|fattore"
    r"|\bcos\b|cosphi|\bpf\b|percent|ratio\b|\bpr\b|efficien|wirkungsgrad|specifi|spezif|pitch|\byaw|angle"
    r"|\b(min|max|std|sd|stdev|stddev|dev|endvalue)\b|m(in|ax)im|deviation|\bpeak|spitze|\bpiek|picco"
    r"|consum|consom|verbr(au|ui)|\bload|\blast\b|\buse[dr]?\b|usage|demand|\bhouse ?hold|autarki"
    r"|import|purchas|bezug|bezogen|prelev|acquist|soutir|afname|inkoop|from (the )?grid|wh in\b"
    r"|batt|bateria|\bbat\b|akku|\baccu\b|speicher|storage|\bsoc\b|charg|ladung|laden|carica|\bcarga"
    r"|\beps\b|backup|\blos(s|ses|t)\b|verlust|perte|perdid|perdit|verlies|curtail|limit|set ?point"
    r"|sollwert|consigna|consigne|\brated|nominal|\bnenn|capacit|installe|availab|verfugbar|disponib"
    r"|budget|target|virtual|\bref\b|reference|yesterday|gestern|\bhier\b|\bayer|\bieri|gisteren"
    r"|price|preis|revenue|earning|income|saving|\bcost|vergutung|tarif|\b(eur|usd|co ?2)\b|[€$£%]"
    r"|^(home|house|haus)( power| energy)?( k?wh?)?$|powerwall|^[vui](ac|dc|pv)\b|\bcur\b"
    r"|\b(status|stato|mode|code|flag|mask|label|count|quality|index|error|outlier)\b|\baux"
)
_EXPECTED = (
    rf"{HEADER_WORDS['expected']}|prognos|\bsoll|attendu|prevision|prevu|previst|esperad|teoric"
    r"|verwacht|simul|estimat"
)
_POWER = (
    rf"{HEADER_WORDS['power']}|power|\bwatts?\b|kilowatts?\b|\bp(pv|dc|out|grid)\b|\bpot\b|\bpow\b"
)
_ENERGY = (
    r"energ|yield|ertrag|rendim|rendement|opbrengst|wh\b|wh ?out|counter|zah?e?h?ler|arbeit"
    r"|compteur|contador|contatore|meterstand|\be ?(ac|pv|day|total|today|daily)\b|day ?sum"
)
_GENERATION = (
    r"produ[ckz]|prodott|generat(?!or)|generac|generad|\bgen\b|erzeug|opwek|opgewekt|yield|ertrag"
    r"|opbrengst|output|\b(out|prod)\b"
)
_PV = r"\bp?pv\b|solar|solaire|solare|zonne|[fp]h?otovolt|\bfv\b"
_AC = r"\b[pe]?ac\b|\bca\b|acpower"
_ACTIVE = r"\bact\b|\bactiv|\breal|wirk|attiva|actief|\btot|gesamt|totaal"
_DC = r"\b[pe]?dc\b|\bcc\b|dcpower|\binput|eingang|entrada|ingresso|entree"
_GRID = (
    r"export|feed|einspeis|eingespeist|inject|inyec|immess|vertid|teruglever|\bgrid|\bnetz|\bsold"
    r"|\bsell|\brete\b|\bred\b|reseau"
)
_PART = (
    r"\b(phs|phse|phase|fase)|\b(l|[pe]pv|ph) \d\b|^pv \d|string|strang|mppt?\b|\bpac ?[rst]\b"
    r"|^[abc] (act|total act)"
)
_LONG_TERM = r"month|monat|\bmois|\bmes[e]?\b|mensu|maand|year|jahr|annu|\bann[oe]|\bjaar|week"

RUNNING = r"total|\btot\b|life|cumul|kumul|gesamt|today|daily|\bday|heute|\btages|oggi|hoy|jour|dag"
TOTAL = r"\b(tot|totale?|totaal|sum|summe|suma|somme|gesamt\w*|all|plant|site|farm|park|anlage)\b"
DEVICE = (
    r"turbin|\bwtg|\bwt\b|\bwea\b|\bwec\b|eolienne|aerogen|invert|\binv\b|wechselrichter|\bwr\b"
    r"|onduleur|inversor|omvormer|device|dispositiv|gerat|appareil|apparaat|asset|\bder\b|\bunit\b"
    r"|source|meter\b|object|equipment|machine|generator"
)
SERIAL = r"seri(al|e|en)|\bs ?n\b|matricola"
SITE = (
    r"plant|\bsite|system|station|\bfarm|\bpark|\bparc|parque|anlage|impianto|centrale|installat"
    r"|instalacion|standort|locat"
)
NAME = r"(?<!gr)(?<!val)(?<!hum)id\b|name\b|\bkey\b|\bnom(e|bre)?\b|naam|bezeichnung"
NUMBER = r"\b(no|nr|num|number|nummer|numero)\b"
_LOAD_FILE = r"consum|consom|verbr(au|ui)|\bload\b|\bimport|bezug|\bvoltage|frequen|\bsoc\b"
WEATHER_FILE = r"weather|wetter|meteo|\bweer|\bmet\b|\bmast\b|\bclima|\bera 5|merra|nsrdb|\btmy"
TIME = r"time|dat[eauo]|stamp|epoch|zeit|\btijd|fecha|heure|\bh?ora|\b(ts|t|utc)\b|^column 1$"
_WIND_HINT = (
    r"turbin|\bwtg|\bwea\b|\bwec\b|eoli|aerogen|rotor|nacelle|gondel|pitch|\byaw|gearbox|blade"
    r"|wind ?(farm|park|power|energ|gen|prod|kraft|[km]wh?\b)|\bwtc\b"
    r"|vestas|enercon|nordex|gamesa|senvion"
)
_SOLAR_HINT = (
    rf"{_PV}|pv\b|invert|\binv\b|wechselrichter|onduleur|inversor|omvormer|mppt|\bk?wp\b|sunny"
    r"|enphase|fronius|growatt|sungrow|goodwe|solis|solax|huawei|kostal|hoymiles"
)
# Words that say how a figure was taken, and not of which unit.
_QUALIFIERS = (
    r"\b(avg|mean|average|mittel\w*|moyen\w*|medi[ao]|gemiddeld\w*|instant\w*|momentan\w*|actual"
    r"|aktuel\w*|current|now|measured|metered|raw|filtered|corrected|net|gross|value|wert|interval"
    r"|of|the|to|in|de|di|del|della|du|la|ms|analog|metering|last|this|cumulative|[kmg]?wh?)\b"
)
# Between words that are written as one. `kWh` is one word.
_EDGES = re.compile(
    r"(?<=[a-z])(?=[A-Z])(?<!k(?=[WV]))|(?=k[WV])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})"
    r"|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])"
)


@dataclass(frozen=True)
class Meaning:
    # `power`, `energy`, `output` (one of the two), `expected`, `light`, `wind_speed`,
    # `temperature`, `air_temperature`, other `weather`, an `other` quantity, or None if unknown.
    kind: str | None
    # Among columns of output, how well it stands for all that the unit delivered.
    rank: int = 0
    # The part of `rank` that counts against it: DC, one phase, or only what reached the grid.
    penalty: int = 0


def plain_words(text: str) -> str:
    """`TotWhOut`, `ACPower` and `Température_L1` as `tot wh out`, `ac power`, `temperature l 1`."""
    text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).replace("ß", "ss")
    return " ".join(re.findall(r"[^\W_]+|[€$£%]", _EDGES.sub(" ", text))).lower()


def says(pattern: str, words: str) -> bool:
    return re.search(pattern, words) is not None


def meaning_of(words: str) -> Meaning:
    # No weather is measured in kW, so `Augusta (kW)` is no gust, and `Tempe (kW)` no temperature.
    name, has_unit = re.subn(r" [km]wh?$", "", words)
    is_named = has_unit and not says(rf"{_POWER}|{_ENERGY}|{_GENERATION}|sky", name)
    if says(_WEATHER_ONLY, words) and not is_named:
        return Meaning("weather")
    is_statistic = says(r"\b(min|max|std|sd|stdev|stddev)\b|m(in|ax)im|deviation", words)
    if says(_TEMPERATURE, words) and not is_named:
        kind = "temperature" if says(_MODULE, words) else "air_temperature"
        is_wanted = says(f"{_MODULE}|{_AIR}", words) and not (is_statistic or says("ref", words))
        return Meaning(kind if is_wanted else "weather")
    if says(_WIND_SPEED, words):
        return Meaning("weather" if is_statistic else "wind_speed")
    if says(_LIGHT, words) and not says(r"global.*(power|energ|prod)(?!.* m 2)", words):
        in_plane = says(r"poa|gti|gii|plane|tilt|inclin|modul|geneigt", words)
        return Meaning("weather" if is_statistic else "light", in_plane - says("ref", words) // 2)
    kinds = {"energy": _ENERGY, "power": _POWER, "output": f"{_GENERATION}|{_PV}|{_GRID}"}
    found = next((kind for kind, pattern in kinds.items() if says(pattern, words)), None)
    # In `Last 5 min` and `10 min`, `min` stands for minutes, and not for a minimum.
    if says(_NO_OUTPUT, re.sub(r"\b(last )?\d+ min\b", "", words)):
        return Meaning("other")
    if says(_EXPECTED, words):
        return Meaning("expected" if found else "other")
    is_own = says(f"{_GENERATION}|{_AC}", words)
    penalties = ((_DC, 4), (_PART, 5), (_LONG_TERM, 6), (_GRID, 0 if is_own else 2))
    penalty = sum(weight for pattern, weight in penalties if says(pattern, words))
    merits = ((_AC, 3), (_GENERATION, 2), (_PV, 2), (_ACTIVE, 1))
    merit = max((weight for pattern, weight in merits if says(pattern, words)), default=0)
    return Meaning(found, merit - penalty, penalty)


def signal_in_name(name: str) -> str:
    """The words of a file's or a sheet's name, if they say what a lone column of it holds."""
    words = plain_words(re.sub(r"\d[_ ]?[kM]?W|\.\w+$", "", name))
    kind = meaning_of(words).kind
    if says(_LOAD_FILE, words) and not says(f"{_GENERATION}|{_PV}", words):
        return "consumption"
    is_signal = kind in ("power", "energy", "light", "wind_speed") or says(_TEMPERATURE, words)
    return words if is_signal else ""


def type_in(words: str) -> str | None:
    """The type of DER that the words speak of, if only of one."""
    is_wind, is_solar = says(_WIND_HINT, words), says(_SOLAR_HINT, words)
    return None if is_wind == is_solar else "wind" if is_wind else "solar"


def names_a_unit(words: str) -> bool:
    """Whether the words in which one header differs from similar ones could be a DER's name."""
    known = (_POWER, _ENERGY, _GENERATION, _PV, _AC, _ACTIVE, _DC, _GRID, _QUALIFIERS, RUNNING)
    if says(rf"({DEVICE}|{SITE})\w* (\d+|[a-z])\b", words):
        return True
    unknown = (word for word in words.split() if not says("|".join((*known, DEVICE, TOTAL)), word))
    return any(not word.isdigit() for word in unknown)


def common_start(names: Sequence[Sequence[str]]) -> list[str]:
    """The letters or words with which all begin."""
    alike = takewhile(lambda each: len(set(each)) == 1, zip(*names, strict=False))
    return [each[0] for each in alike]
