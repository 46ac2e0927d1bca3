"""From quantities to an explained verdict: bounds, the trust network, Shapley values, reasons."""
