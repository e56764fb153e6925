// `extern "C"` keeps the name, and `used` keeps the function although nothing here calls it.
extern "C" __attribute__((device, used)) unsigned average_bytes(unsigned a, unsigned b) {
    return (a & b) + ((a ^ b) >> 1 & 0x7f7f7f7f);
}
