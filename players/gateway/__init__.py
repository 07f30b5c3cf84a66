"""The gateway, which translates PathogenEngine's byte-per-action TCP protocol into messages for the referee."""
