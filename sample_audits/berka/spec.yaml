# First run: python prepare.py FOLDER
title: Loan repayment model on a Czech bank's accounts
about:
  model: Typed baseline, trained by the audit
  purpose: Predicts whether a loan is paid as agreed
  link: a client owning or using an account, or an account funding a loan or paying a standing order
  period: 1993 to 1998
  use: credit
data:
  nodes:
    client: {file: tables/client.csv, id: client_id, features: [age]}
    account: {file: tables/account.csv, id: account_id, features: [frequency]}
    loan: {file: tables/loan.csv, id: loan_id, features: [amount, duration, payments]}
    order: {file: tables/order.csv, id: order_id, features: [amount, purpose]}
  edges:
    owns: {file: tables/owner.csv, source: client.client_id, target: account.account_id}
    uses: {file: tables/user.csv, source: client.client_id, target: account.account_id}
    funds: {file: tables/loan.csv, source: account.account_id, target: loan.loan_id}
    pays: {file: tables/order.csv, source: account.account_id, target: order.order_id}
  keep_links: [owns, funds]
  scored: loan
  label: outcome
  favourable: paid
groups:
  - {by: sex, through: [funds, owns], protected: female}
  - {by: age, through: [funds, owns], bands: [30]}
criteria:
  - {metric: equal_opportunity, tolerance: 0.10}
  - {metric: equalized_odds, tolerance: 0.10}
