"""The words of a status, in a column or on a line of text. Polars and `re` both take them."""

FAULT_WORDS = (
    r"fault(?:ed|y)?|error|fail(?:ed|ure)?|trip(?:ped)?|off.?line|down|stopped|dead|broken|outage"
    r"|out.of.(?:service|order)|not.(?:producing|running|working)|defe[ck]t|st(?:ö|oe)rung|fehler"
    r"|ausfall|panne|d[ée]faut|aver[ií]a|fall[oa]|guasto|errore|storing|fout"
)
# These words make a stop normal, excused or past, unless NOT_OVER is there too.
NO_FAULT = (
    r"(?i)\b(?:no|keine?|sans|sin|geen).(?:active.)?(?:fault|error|fail|trip|outage|fehler|panne"
    r"|st(?:ö|oe?)r[ui]ng|d[ée]faut|aver|fall|fout)"
    r"|\b(?:free|cleared|resolved|night|dark|sleep(?:ing)?|stand.?by"
    r"|planned|scheduled|(?:low|no).(?:wind|sun|light|irradiance))\b"
)
NOT_OVER = r"(?i)\b(?:no[nt].(?:yet.)?(?:cleared|resolved|planned|scheduled)|since.last.night)"
