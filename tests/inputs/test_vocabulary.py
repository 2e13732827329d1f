import pytest

from adpipe.errors import InputError
from adpipe.inputs.brands import read_brands
from adpipe.inputs.vocabulary import english_name, read_vocabulary, same_tag_key
from adpipe.store.location import Location


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.txt", "室内\nFormula 1\n#café\n"),
        ("t.txt", "\ufeff# mine\r\n 室内 \r\n\r\nFormula 1\r\n#café\r\nformula 1"),
        ("t.txt", "室内\t0\nFormula 1\t1\n#café\t2\n"),
        ("t.txt", 'Our tags\n"室内"\t"0"\nFormula 1\t1\n#café\n'),
        ("t.txt", "0,室内\n1,Formula 1\n2,#café\nTotal,3"),
        ("t.txt", "室内 0\nFormula 1 1\n#café 2\n"),
        ("t.txt", "室内, Formula 1, #café"),
        ("t.csv", "Our tags;;\nId;Tag;Note\n1;室内;x\n2;Formula 1;\n3;#café;\n"),
    ],
)
def test_vocabulary_as_people_save_it(saved, name, text):
    assert read_vocabulary(saved(name, text)) == ["室内", "Formula 1", "#café"]


@pytest.mark.parametrize(
    ("text", "message"), [("tag\n", "has no tags"), ("a\tb\nc\td", "has several columns")]
)
def test_bad_vocabularies(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_vocabulary(saved("t.txt", text))


def test_a_tag_is_the_same_in_both_languages():
    assert same_tag_key("特写") == same_tag_key("Close Up") != same_tag_key("极端特写")
    assert english_name("教师（教授）") == "teacher"
    assert english_name("Llama") == "Llama"


def test_every_tencent_tag_has_its_own_english_name(shared_data):
    tags = read_vocabulary(Location.of(shared_data / "formats/tavs_label_id.txt"))
    assert all(english_name(tag).isascii() for tag in tags)
    assert len({same_tag_key(tag) for tag in tags}) == 82


@pytest.mark.parametrize(
    "text",
    [
        'Sockly, sock lee, sockley\n"Acme, Inc."\n',
        'Sockly|sock\xa0lee\n# more\nSOCKLY: sockley\n"Acme, Inc."',
        'Brands\n\nBrand,Aliases\nSockly,sock lee|sockley\n"Acme, Inc.",\n',
        "name;alias 1;alias 2;owner\nSockly;sock lee;sockley;Ann\nAcme, Inc.;;;Bo\n",
    ],
)
def test_brands(saved, text):
    assert read_brands(saved("b.csv", text)) == {
        "Sockly": ["sock lee", "sockley"],
        "Acme, Inc.": [],
    }
