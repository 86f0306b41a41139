CFLAGS ?= -O2 -g -Wall -Wextra

novelty.so: novelty.c
	$(CC) $(CFLAGS) -shared -fPIC -I../../sdk/include -o $@ $< -lm
