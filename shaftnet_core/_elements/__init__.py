"""What a network is made of. A new kind of part or link goes here."""
