/* SAMESUM_FILL_OUTPUTS, for a back end whose other kernels do not see to it. */

/* One item, one byte. */
KERNEL(blank_output, BlankArgs) {
    if (!failed(a->fault))
        return;
    FOR_EACH (i, a->n)
        AT(u8, a->out.at)[i] = (u8)(a->pattern >> (i & 7) * 8);
}
