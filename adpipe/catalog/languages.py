"""Language tags, as file names and subtitle streams spell them."""

import re

# ISO 639-1, and the further codes that YouTube uses.
_CODES = """
aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de
dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id
ie ig ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu
lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu
rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr
ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu bho ceb fil haw hmn kri nso yue
"""
# Containers use ISO 639-2, and people use names.
_SPELLINGS = """
ar:ara,arabic bg:bul bn:ben ca:cat cs:ces,cze,czech da:dan,danish de:deu,ger,german el:ell,gre,greek
en:eng,english es:spa,spanish fa:fas,per fi:fin,finnish fr:fra,fre,french he:heb,iw,hebrew
hi:hin,hindi hr:hrv hu:hun id:ind,indonesian it:ita,italian ja:jpn,japanese ko:kor,korean ms:msa
nl:nld,dut,dutch no:nor,norwegian pl:pol,polish pt:por,portuguese ro:ron,rum ru:rus,russian
sk:slk,slo sr:srp sv:swe,swedish ta:tam te:tel th:tha,thai tr:tur,turkish uk:ukr,ukrainian ur:urd
vi:vie,vietnamese zh:zho,chi,chs,cht,chinese
"""
_LANGUAGES = {code: code for code in _CODES.split()} | {
    spelling: code
    for code, spellings in (entry.split(":") for entry in _SPELLINGS.split())
    for spelling in spellings.split(",")
}


def language_of(tag: str | None) -> str | None:
    """Reads "en-US", "en_orig", "eng" and "English" as "en". None for what is no language."""
    return _LANGUAGES.get(re.split(r"[-_]", (tag or "").strip().lower(), maxsplit=1)[0])
