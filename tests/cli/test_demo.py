import re


def test_the_demo_shows_each_subject_at_work(cli, client):
    ran = cli("demo")
    assert ran.code == 0, ran.err
    stored, reranked, read, compared, _ = re.split(r"\n(?:\d\. |Next)", ran.out)[1:]
    assert len(list(client.images("demo"))) == 4
    assert re.search(r"coffee\.jpg +espresso", stored)
    assert re.search(r"rocket\.jpg +pocket 0.* rocket [01]\.\d+, \w+ 0\.\d+ *\n", reranked)
    assert re.search(r"re-ranked +Fresh espresso and biscuits", read)
    same, other, translated, unrelated = map(float, re.findall(r"^ *(\d\.\d\d) ", compared, re.M))
    assert min(same, translated) > other > unrelated
