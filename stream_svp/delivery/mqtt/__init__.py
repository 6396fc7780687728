"""Events to a broker, and back. The only part of the runtime that uses paho-mqtt."""
