"""Plan, decode, encode, predict and publish: plain callables that know no runner."""
