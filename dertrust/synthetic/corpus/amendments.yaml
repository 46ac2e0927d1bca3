# Ways to correct a figure. $wrong is the figure as first given, $right the one to take, and $label
# a label of its quantity.
# In the place of a figure:
inline:
  - "$wrong<<, sorry,| - no,|, I mean|, make that|, or rather|... correction,|, scratch that,>> $right"
  - "$wrong (<<corrected to|revised to|now|since amended to|should read|edit:>> $right)"
  - "$right<<, not| rather than| instead of>> $wrong"
  - "$right (<<was|first reported as|corrected from|revised from|previously>> $wrong)"
# Straight after the sentence that ends with the figure:
next:
  - "<<Sorry|Oops|Apologies|No|Wait|My mistake|Typo|Correction>><<,|:>> <<I mean|I meant|make that|that should be|it was|that should read|>> $right."
  - "<<That figure is wrong|I misread that|Scratch that|That was a typo>><<;|:|,>> <<it is|it was|the right one is|use>> $right."
# After the whole text:
later:
  - "<<Correction|CORRECTION|Update|Edit|Erratum|P.S.|Amendment|Sorry, typo|Revised|UPDATE>><<:|,| ->> $label <<was|is|should be|should read|was actually|=|is now>> $right<<|.|, not $wrong.| rather than the figure above.>>"
  - "<<On checking the meter|After review|Having rechecked|Following validation>>, $label <<is|comes to|has been revised to|is corrected to>> $right."
  - "<<Please read|Please use|Use>> $right <<for|as>> $label<<.|; the figure above was wrong.| instead.>>"
# Before the text, which is then quoted:
above:
  - "<<Please use|Use|Take>> $right for $label; <<my figure below was wrong|the one below is a typo|the rest stands>>."
  - "<<Correction to the below|One correction|I made a mistake below>>: $label <<was|should be|is>> $right. <<|Everything else is right.>>"
