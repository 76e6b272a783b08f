"""The pages that show how budgets stand."""
