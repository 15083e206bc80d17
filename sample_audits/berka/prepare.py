"""Prepares the PKDD'99 financial tables (Berka and Sochorova) for spec.yaml.

Usage: python prepare.py FOLDER, where FOLDER holds the tables with semicolons. It writes tables/.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

LAST_YEAR = 1998

source = Path(sys.argv[1])
out = Path(__file__).parent / "tables"
names = ("client", "account", "disp", "loan", "order")
client, account, disp, loan, order = (pd.read_csv(source / f"{n}.csv", sep=";") for n in names)

# A birth number is YYMMDD, with 50 added to the month for women.
client["sex"] = np.where(client["birth_number"] // 100 % 100 > 50, "female", "male")
client["age"] = LAST_YEAR - 1900 - client["birth_number"] // 10_000
loan["outcome"] = np.where(loan["status"].isin(["A", "C"]), "paid", "not paid")
order["purpose"] = order["k_symbol"].str.strip()

tables = {
    "client": client[["client_id", "sex", "age"]],
    "account": account[["account_id", "frequency"]],
    "loan": loan[["loan_id", "account_id", "amount", "duration", "payments", "outcome"]],
    # An order that repays a loan exists only once the loan is granted.
    "order": order.loc[order["purpose"] != "UVER", ["order_id", "account_id", "amount", "purpose"]],
    "owner": disp.loc[disp["type"] == "OWNER", ["client_id", "account_id"]],
    "user": disp.loc[disp["type"] != "OWNER", ["client_id", "account_id"]],
}
out.mkdir(exist_ok=True)
for name, table in tables.items():
    table.to_csv(out / f"{name}.csv", index=False)
