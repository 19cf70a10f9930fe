"""Transmissions from GNU Radio's own modulators and channel, which the encoder has never been trained on.

    python benchmarks/gnuradio_transmissions.py gnuradio.npz speech/*.wav

Run it with the Python that has GNU Radio 3.10. The WAV files are 16-bit mono speech at 48 kHz.
"""

import sys
import wave

import numpy as np
from gnuradio import analog, blocks, channels, digital, fft, filter, gr
from gnuradio.filter import firdes

RATE_HZ, EACH, SNRS_DB = 48_000, 8, (20, 10, 5)


def through(source, *chain):
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(source, *chain, sink)
    graph.run()
    return np.array(sink.data(), np.complex64)


def modulators(rng, speech, length):
    """Each modulation's samples, its bandwidth as a share of the rate, and whether it has a symbol clock."""
    span, roll_off = int(rng.integers(3, 9)), rng.uniform(0.2, 0.5)
    sound = np.roll(speech, rng.integers(len(speech)))[: 6 * length]

    def octets(count=length):
        return blocks.vector_source_b(rng.integers(256, size=count).tolist())

    def levels(*values):
        return blocks.vector_source_f(rng.choice(values, length // span).tolist())

    def voice():
        return blocks.vector_source_f(sound.tolist()), filter.fir_filter_fff(
            1, firdes.band_pass(1, 48e3, 300, 3e3, 200)
        )

    def linear(constellation):
        return through(octets(length // span // 4), digital.generic_mod(constellation, False, span, True, roll_off))

    width, index, size = (1 + roll_off) / span, rng.uniform(0.5, 2), int(rng.choice([64, 256]))
    for name, constellation in {
        "BPSK": digital.constellation_bpsk(),
        "QPSK": digital.constellation_qpsk(),
        "8PSK": digital.constellation_8psk(),
        "16QAM": digital.constellation_16qam(),
        "64QAM": digital.qam_constellation(64, False),
    }.items():
        yield name, linear(constellation)[:length], width, span
    yield "2FSK", through(octets(length // span // 8), digital.gmsk_mod(span, 0.35)), 1.5 / span, span
    gfsk = digital.gfsk_mod(2 * span, np.pi * index / 2 / span, 0.5)
    yield "2FSK", through(octets(length // span // 16), gfsk), (1 + index) / 2 / span, 2 * span
    shaping = filter.interp_fir_filter_fff(span, firdes.root_raised_cosine(span, span, 1, roll_off, 11 * span))
    four = through(levels(-3.0, -1.0, 1.0, 3.0), shaping, analog.frequency_modulator_fc(np.pi * 0.3 / span))
    yield "4FSK", four, 1.9 / span, span
    yield "OOK", through(levels(0.0, 1.0), blocks.repeat(4, span), blocks.float_to_complex()), 2 / span, span
    grid = rng.choice(digital.constellation_16qam().points(), (length // size, size))
    grid[:, np.abs(np.arange(size) - size / 2) > size / 5] = 0
    inverse, prefixer = fft.fft_vcc(size, False, [], True), digital.ofdm_cyclic_prefixer(size, size * 5 // 4)
    yield "OFDM", through(blocks.vector_source_c(grid.ravel().tolist(), False, size), inverse, prefixer), 0.4, 0
    saw = analog.sig_source_f(1, analog.GR_SAW_WAVE, 1 / rng.uniform(150, 1500), 2, -1), blocks.head(4, length)
    yield "chirp", through(*saw, analog.frequency_modulator_fc(np.pi * 0.3)), 0.3, 0
    yield "carrier", through(analog.sig_source_c(1, analog.GR_COS_WAVE, 0.01, 1), blocks.head(8, length)), 0.3, 0
    thinned = filter.rational_resampler_ccf(1, 2)
    yield "AM", through(*voice(), blocks.add_const_ff(1), blocks.float_to_complex(), thinned), 0.25, 0
    yield "SSB", through(*voice(), filter.hilbert_fc(501), filter.rational_resampler_ccf(1, 4)), 0.25, 0
    yield "FM", through(voice()[0], analog.nbfm_tx(48_000, 48_000, max_dev=5e3)), 0.3, 0


def main(output, *recordings):
    parts = []
    for path in recordings:
        with wave.open(path) as file:
            parts.append(np.frombuffer(file.readframes(file.getnframes()), np.int16))
    rng, rows, speech = np.random.default_rng(0), [], np.concatenate(parts) / np.abs(np.concatenate(parts)).max()
    for snr_db in np.repeat(SNRS_DB, EACH):
        for name, sent, width, span in modulators(rng, speech, int(rng.integers(4000, 16_000))):
            noise_power, seed = 10 ** (-snr_db / 10) / width, int(rng.integers(1, 1 << 20))
            fading = channels.selective_fading_model(8, 2e-5, True, 8, seed, [0, 0.9, 1.7], [1, 0.2, 0.1], 8)
            faded = through(blocks.vector_source_c(sent.tolist()), fading)
            channel = channels.channel_model(noise_power**0.5, rng.uniform(-0.03, 0.03), 1.0, [1], seed)
            heard = through(blocks.vector_source_c((faded / np.sqrt(np.mean(np.abs(faded) ** 2))).tolist()), channel)
            rows.append((heard, name, snr_db, noise_power, RATE_HZ / span if span else np.nan))
    samples, *columns = zip(*rows, strict=True)
    named = dict(zip(("modulation", "snr_db", "noise_power", "symbol_rate_hz"), columns, strict=True))
    np.savez(output, samples=np.concatenate(samples), stop=np.cumsum(list(map(len, samples))), rate_hz=RATE_HZ, **named)


if __name__ == "__main__":
    main(*sys.argv[1:])
