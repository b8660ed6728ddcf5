// For a target that exists only to be linked.
int main(void) {
    return 0;
}
