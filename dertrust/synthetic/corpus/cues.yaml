# A sentence of a written document is reused in other documents only if it stands alone: if it has
# one of these cues for each quantity that it states.
eg: expect|potential|model|should have|predict|theoret|possible|\beg\b|\bexp\b
gaag: gross|actual|generated|produced|\bmade\b|\bgaag\b
pug: (?<!un)planned|(?<!un)scheduled|\bpug\b
mug: maint|\bmug\b
fug: forced|unplanned|fault|trip|\bfug\b
foh: forced|unplanned|fault|trip|\bfoh\b
sh: service|generating|running|\bran\b|operating|\bsh\b
ruh: resource|calm|dark|night|wind|sun|\bruh\b
eprrh: reserve|curtail|eprrh
cexmsg: messag|msg|packet|frame|telegram
cuxmsg: messag|msg|packet|frame|telegram
