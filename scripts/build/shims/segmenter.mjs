// A segmenter takes 6 ms and 3 MB to create. Our text libraries do so as they load, but ASCII never needs one.
const { Segmenter } = Intl;

class SegmenterOnDemand {
  #options;
  #segmenter;

  constructor(...options) {
    this.#options = options;
  }

  segment(text) {
    this.#segmenter ??= new Segmenter(...this.#options);
    return this.#segmenter.segment(text);
  }
}

export { SegmenterOnDemand as 'Intl.Segmenter' };
