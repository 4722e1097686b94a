"""Result tables, and the tests and answers drawn from them."""
