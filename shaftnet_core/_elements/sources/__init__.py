"""What powers a network: batteries, electric motors and combustion engines."""
