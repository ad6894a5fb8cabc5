import re


def test_the_demo_shows_each_subject_at_work(cli, client):
    ran = cli("demo")
    assert ran.code == 0, ran.err
    stored, found, copies, read, reranked, compared, answered, _ = re.split(r"\n(?:\d\. |Next)", ran.out)[1:]
    assert re.search(r"K1 +coffee\.png +7 +espresso", stored)
    assert re.findall(r"\bC\d\b", found) == re.findall(r"\b[A-Z]\d\b", found)[:1] == ["C2"]
    assert re.findall(r"(\d) +([A-Z]\d)", copies) == [("1", "C1"), ("1", "C2")]
    assert re.search(r"stored +Fresh espresso and biscuits", read)
    assert re.search(r"--word biscuits +coffee\.png *\n", read)
    assert re.search(r"rocket\.jpg +pocket 0.* rocket [01]\.\d+, \w+ 0\.\d+ *\n", reranked)
    same, other, translated, unrelated = map(float, re.findall(r"^ *(\d\.\d\d) ", compared, re.M))
    assert min(same, translated) > other > unrelated
    assert re.findall(r"\d\.\d\d +(\w+)", answered)[0] == "delivery"

    assert cli("demo").code == 0
    assert len(list(client.images("demo"))) == 5
    assert len(list(client.texts("demo"))) == 3
