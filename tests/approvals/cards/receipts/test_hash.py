"""The server, the client and the manual mean the same hash."""

import random
import re
import struct
from decimal import Decimal
from hashlib import sha256

from secondkey_client._protocol import exact_json
from secondkey_client.receipts import args_hash

from admission.base import jsontext
from admission.state import receipts
from tests.approvals.cards.receipts.tokens import MANUAL

LETTERS = 'ab"\\/ \b\f\n\r\t\x01\x1f\x7f\x85é\u2028\ud7ff\ue000\uff21\U0001f600'


def text(dice):
    return "".join(dice.choices(LETTERS, k=dice.randrange(4)))


def value(dice, depth=0):
    whole = dice.randrange(-(10**40), 10**40) // 10 ** dice.randrange(42)
    bits = dice.getrandbits(64) & ~(1 << 52)  # Never infinite.
    plain = [
        None,
        True,
        False,
        0.0,
        -0.0,
        text(dice),
        whole,
        float(whole),
        struct.unpack("d", struct.pack("Q", bits))[0],
    ]
    plain += [Decimal(f"{whole}{'0' * dice.randrange(3)}E{dice.randrange(-50, 9)}"), 10.0 ** dice.randrange(-9, 25)]
    if depth < 3 and dice.random() < 0.3:
        items = [value(dice, depth + 1) for _ in range(dice.randrange(5))]
        return dice.choice([items, {text(dice): each for each in items}])
    return dice.choice(plain)


def test_both_sides_agree_on_random_arguments():
    dice = random.Random(7)
    for _ in range(1500):
        args = {text(dice): value(dice) for _ in range(3)}
        sent = exact_json.dumps(args).encode()
        assert receipts.args_hash(jsontext.loads(sent)) == args_hash(args) == args_hash(exact_json.loads(sent)), sent


def test_the_manual_s_vectors_hold():
    vectors = re.findall(r"^\| `(.*)` \| `(.*)` \| `(\w{64})` \|$", MANUAL, re.MULTILINE)
    assert len(vectors) == 6
    for given, spelling, digest in vectors:
        assert sha256(spelling.encode()).hexdigest() == digest
        assert receipts.args_hash(jsontext.loads(given.encode())) == args_hash(exact_json.loads(given)) == digest
