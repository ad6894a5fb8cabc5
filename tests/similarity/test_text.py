"""What is read from a text's characters: markup, numbers, negation and roles."""

import tracemalloc
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from wordsight.similarity.methods.text.casing import words_to_recase
from wordsight.similarity.methods.text.cleaning import clean
from wordsight.similarity.methods.text.preparation import prepare_pairs
from wordsight.similarity.methods.text.quantities import quantities


def prepared(first, second):
    return prepare_pairs([(first, second)], lambda texts: [([1], None) for _ in texts])[0]


def distance(name, first, second):
    there, back = (prepared(*pair).distances[name] for pair in ((first, second), (second, first)))
    assert there == back
    return there


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ('<div class="a"><p style="margin:0">Oak</p><p>table</p></div>', "Oak table"),
        ("<b>O</b>ak<br>table<!-- draft --><style>p {color: red}</style>", "Oak table"),
        ("Fish &amp; chips&nbsp;&#8364;5", "Fish & chips €5"),
        ("## A **bold** [claim](https://example.org/a)", "A bold claim"),
        (" Two\t\nli\u00adnes\u200b , it’s so .", "Two lines, it's so."),
        *(
            (kept, kept)
            for kept in ("a < b and c > d", "List<String>", "the <div> tag", "?a=1&copy=2", "<br>", "2**3**4")
        ),
    ],
)
def test_cleaning_keeps_what_a_reader_sees(text, seen):
    assert clean(text) == seen


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NO ENTRY", "NO ENTRY"),
        ("The WHO told the US about an iPhone", ""),
        ("Get FREE SHIPPING today", "FREE SHIPPING"),
        ("Police Arrest Man in NASA Theft", "Police Arrest Man Theft"),
        ("U.S. SELLS MP3 FILES", "SELLS FILES"),
        ("Der Hund jagt die Katze", ""),
    ],
)
def test_only_case_without_information_is_restored(text, expected):
    assert [text[start:end] for start, end in words_to_recase(text)] == expected.split()


EQUAL = [
    ("2.5", "2.50"),
    ("2.5", "2,5"),
    ("1,250.5", "1.250,5"),
    ("1,000,000", "1 000 000"),
    ("1.500", "1500"),
    ("1.500", "1.5"),
    ("1,00,000", "100000"),
    ("2019", "٢٠١٩"),
    ("-20", "−20"),
    ("-20", "minus twenty"),
    ("0.5", "½"),
    (".75", "3/4"),
    ("3", "three"),
    ("251", "two hundred and fifty-one"),
    ("2,500,000", "2.5 million"),
    ("$5m", "$5,000,000"),
    ("1 kg", "1000 g"),
    ("1.5 litres", "1500ml"),
    ("two hours", "120 minutes"),
    ("5 miles", "8 km"),
    ("20 °C", "68°F"),
    ("5%", "five percent"),
    ("5000 mAh", "5 Ah"),
    ("1 Gbps", "1000 Mbps"),
    ("-20,50 €", "20,50- €"),
]
UNEQUAL = [
    ("1.5", "15"),
    ("-20", "20"),
    ("$10.00", "$1,000"),
    ("1,000", "1"),
    ("1,500", "1.5"),
    ("1 kg", "1 g"),
    ("20 °C", "20 °F"),
    ("three", "4"),
    ("one", "two"),
    ("5 million", "5 billion"),
    ("1" * 40 + "2", "1" * 40 + "3"),
    ("50 ml", "50 g"),
    ("5 kg", "5 m"),
    ("65 W", "65 V"),
    ("10 A", "10 mA"),
    ("5000 mAh", "5000 Ah"),
    ("100 Mbps", "100 Gbps"),
    ("$50", "€50"),
    ("50 €", "50 £"),
    ("USD 500", "500 CAD"),
    ("50 dollars", "50 euros"),
    ("50 cents", "50 dollars"),
    ("10%", "$10"),
    ("5 pm", "5 am"),
    ("5:30 p.m.", "5:30 a.m."),
    ("20,50- €", "20,50 €"),
    ("<5 kg", ">5 kg"),
    ("under $5", "more than $5"),
    ("version 2.10", "version 2.1"),
    ("v2.10", "v2.1"),
    ("A-1001", "B-1001"),
    ("seat 12C", "seat 12D"),
]


@pytest.mark.parametrize(("first", "second"), EQUAL)
def test_equal_values_are_written_alike(first, second):
    pair = prepared(f"They said it was {first} in all.", f"They said it was {second} in all.")
    assert pair.first == pair.second


@pytest.mark.parametrize(("first", "second"), UNEQUAL)
def test_unequal_values_conflict(first, second):
    assert distance("numbers", f"They said it was {first} in all.", f"They said it was {second} in all.") == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("It costs 1,500 euros.", "Cuesta 1.500 euros."),
        ("It takes 3-5 days.", "Tarda entre tres y cinco días."),
        ("At least 20 were hurt.", "Al menos 20 resultaron heridos."),
        ("It is due to a dog.", "È a causa di un cane."),
        ("It opened on 2020-05-12.", "Es wurde am 12.05.2020 eröffnet."),
        ("It closes at 3 p.m.", "Es schließt um 15:00 Uhr."),
        ("I have 35,000 yuan.", "我有3万5000元。"),
        ("The road is 5000 m long.", "Длина дороги пять километров."),
        ("I was charged 1,299.00 euros", "On m'a facturé 1 299,00 euros"),
        ("It costs $50.", "Cuesta 50 dólares."),
        ("It costs $0.50.", "It costs 50 cents."),
        ("It costs £5.", "It costs 5 pounds."),
        ("It costs US$5.", "It costs 5 USD."),
        ("It costs €5.", "Es kostet 5 Euro."),
        ("It is 5 metres long.", "La mesa mide 5 m de largo."),
        ("It goes 50 mph.", "It goes 50 miles an hour."),
        ("It rose from 3% to 5%.", "Ha subido de 3 a 5 por ciento."),
        ("It closes at 5 pm.", "Le magasin ferme à 17 h."),
        ("It holds 50 ml.", "It holds 50."),
        ("It holds 50 ml.", "It holds 50 drams."),
        ("It weighs <5 kg.", "It weighs no more than 5 kg."),
        ("The F-16 flies.", "The F16 flies."),
    ],
)
def test_translations_have_the_same_numbers(first, second):
    assert distance("numbers", first, second) == distance("missing numbers", first, second) == 0


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Pedí una silla", "Pedí dos sillas"),
        ("Pedí dos sillas", "Pedí tres sillas"),
        ("Pedí dos sillas", "I ordered three chairs"),
        ("I was charged once", "I was charged twice"),
        ("We live on the first floor", "We live on the second floor"),
    ],
)
def test_a_doubtful_number_word_counts_where_another_stands_in_its_place(first, second):
    assert distance("numbers", first, second) == 1


@pytest.mark.parametrize(
    ("first", "second"), [("Python 3.10", "Python 3.1"), ("Order 00123", "Order 123"), ("in version 2.10", "in 2.1")]
)
def test_zeros_that_may_belong_to_a_label_are_kept(first, second):
    assert prepared(first, second)[:2] == (first, second)


@given(st.sampled_from(["en", "es", "de", "fr", "pt", "nl", "ru", "pl", "tr", "id"]), st.integers(2, 99_999))
def test_a_number_in_words_is_read_back(lang, number):
    (found,) = quantities(RbnfEngine.for_language(lang).format_number(number).text, [lang])
    assert found.values == {Decimal(number)}


@pytest.mark.parametrize(
    ("affirmed", "denied"),
    [
        ("This product contains nuts.", "This product doesn't contain nuts."),
        ("Coffee with sugar", "Coffee without sugar"),
        ("Este producto contiene nueces.", "Este producto no contiene nueces."),
        ("Je mange de la viande.", "Je ne mange jamais de viande."),
        ("Ele está no carro.", "Ele não está no carro."),
        ("Магазин сегодня работает.", "Магазин сегодня не работает."),
        ("Bu ürün çok iyi çalışıyor.", "Bu ürün çok iyi çalışmıyor."),
        ("Ten program dnes funguje.", "Ten program dnes nefunguje."),
        ("这个产品含有坚果。", "这个产品不含坚果。"),
        ("この製品はナッツを含みます。", "この製品はナッツを含みません。"),
        ("هذا المنتج يحتوي على مكسرات", "هذا المنتج لا يحتوي على مكسرات"),
        ("결제가 됐어요", "결제가 안 됐어요"),
        ("로그인이 돼요", "로그인이 안돼요"),
        ("결제가 됐어요", "결제가 되지 않았어요"),
        ("환불을 받았습니다", "환불을 받지 못했습니다"),
        ("支払いが完了しました", "支払いが完了しませんでした"),
        ("Η πληρωμή ολοκληρώθηκε", "Η πληρωμή δεν ολοκληρώθηκε"),
        ("המשלוח התקבל", "המשלוח לא התקבל"),
    ],
)
def test_negation_is_seen_within_and_across_languages(affirmed, denied):
    assert distance("negation", affirmed, denied) == distance("negation", "It is so.", denied) == 1
    assert distance("negation", affirmed, "It is so.") == distance("negation", denied, "It is not so.") == 0


@pytest.mark.parametrize(
    ("affirmed", "denied"),
    [
        ("Оплата пройшла", "Оплата не пройшла"),
        ("Плащането мина", "Плащането не мина"),
        ("Посылка доставлена", "Посылка не доставлена"),
        ("付款成功了", "付款没成功"),
        ("भुगतान हुआ", "भुगतान नहीं हुआ"),
        ("পেমেন্ট হয়েছে", "পেমেন্ট হয়নি"),
        ("پرداخت انجام شد", "پرداخت انجام نشد"),
        ("ادائیگی ہوئی", "ادائیگی نہیں ہوئی"),
        ("الشحنة مكتملة", "الشحنة ليست مكتملة"),
        ("Zásilka dorazila", "Zásilka nedorazila"),
        ("I cannot log in. The payment went through.", "I cannot log in. The payment did not go through."),
        ("I can't log in and the parcel has arrived", "I cannot log in and the parcel has not arrived"),
        ("I did not get an email. The parcel has arrived.", "My parcel has not arrived"),
        ("The screen works. The fan does not spin.", "The screen does not work. The fan spins."),
        ("I cannot log in. The payment went through.", "No puedo iniciar sesión. El pago no se ha realizado."),
    ],
)
def test_a_negation_counts_among_rare_words_and_beside_another(affirmed, denied):
    assert distance("negation", affirmed, denied) == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("My parcel has not arrived", "Mon colis n'est pas arrivé"),
        ("I cannot log in. The payment went through.", "The payment has gone through, but I can't log in."),
        ("I cannot log in. The payment went through.", "No puedo iniciar sesión. El pago se ha realizado."),
        ("The sales of tablets are good, not great", "The sales of tablets are good but just not good enough"),
        ("Who will succeed Mr. O'Neill at Hyundai is not clear.", "There is no successor for Mr. O'Neill at Hyundai."),
        ("We had no choice but to cancel the whole order", "We had no choice except to cancel the whole order"),
        ("It has no sugar and salt", "It has no salt and sugar"),
        ("The man is not, in my view, guilty", "In my view the man is not guilty"),
        ("There is no cat and dog playing in the garden", "There is no dog or cat playing in a garden"),
    ],
)
def test_the_same_negation_is_no_conflict(first, second):
    assert distance("negation", first, second) == 0


def test_a_language_without_negating_words_in_the_table_is_not_taken_to_affirm():
    assert distance("negation", "It does not work.", "มันใช้งานไม่ได้") == 0


@pytest.mark.parametrize(
    ("first", "second", "swapped"),
    [
        ("The dog bit the man.", "The man bit the dog.", 1),
        ("Cheap flights from New York to Rome", "Flights from Rome to New York", 1),
        ("We have 2 cats and 3 dogs.", "We have 3 cats and 2 dogs.", 1),
        ("We have 2 cats and 3 dogs.", "We have 3 dogs and 2 cats.", 0),
        ("The dog bit the man.", "The man was bitten by the dog.", 0),
        ("Compré el pan y el vino.", "Compré el vino y el pan.", 0),
        ("Yesterday we went home.", "We went home yesterday.", 0),
    ],
)
def test_swapped_roles(first, second, swapped):
    assert distance("roles", first, second) == swapped


PIECES = [
    "1",
    "0",
    "½",
    ".",
    ",",
    " ",
    "-",
    "/",
    ":",
    "k",
    "kg",
    "g",
    "million",
    "two",
    "and",
    "<b>",
    "&#x0;",
    "万",
    "İ",
    "ß",
]
ODD_TEXTS = st.text(min_size=1) | st.lists(st.sampled_from(PIECES), min_size=1).map("".join)


@given(st.lists(st.tuples(ODD_TEXTS, ODD_TEXTS), min_size=10, max_size=10))
def test_any_pair_is_prepared_alike_in_both_orders(pairs):
    for first, second in pairs:
        assert prepared(first, second).distances == prepared(second, first).distances
        assert not any(prepared(first, first).distances.values())


@pytest.mark.parametrize("piece", ["9", "1,", "1 kg ", "<!--", "<a ", "million ", "A B ", "[a", "不"])
def test_long_repetitive_texts_need_little_memory(piece):
    text = piece * (6000 // len(piece))
    prepared("warm 1 kg 不", "up")
    tracemalloc.start()
    pair = prepared(text + " x", "2 y " + text)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert pair.distances["spelling"] > 0
    assert peak < 20 << 20
