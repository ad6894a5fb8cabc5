"""Fit a similarity model to your pairs, and make it the default if it beats the default on other pairs.

python train_evaluate_promote.py train.tsv test.tsv
"""

import sys

from wordsight import Client

train, test = sys.argv[1:]

with Client() as client:
    client.run("train-similarity", {"files": [client.upload(train)], "name": "mine"})

    params = {"task": "similarity", "files": [client.upload(test)], "models": ["default", "mine"]}
    pearson = {row["model"]: row["pearson"] for row in client.run("evaluate", params)["result"]["results"]}
    print(pearson)

    if pearson["mine"] > pearson["default"]:
        print("promoted", client.promote("mine")["reference"])
