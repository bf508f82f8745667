using UnityEngine;

namespace EyetrackVR
{
    /// <summary>A component that listens to a PupilLink while it is enabled.</summary>
    public abstract class LinkedBehaviour : MonoBehaviour
    {
        [Tooltip("Empty means the link on this object.")]
        public PupilLink link;

        protected virtual void Attach() { }

        protected virtual void Detach() { }

        protected void OnEnable()
        {
            if (link == null)
                link = GetComponent<PupilLink>();
            if (link != null)
            {
                Attach();
                return;
            }
            Debug.LogError($"{GetType().Name} needs a HmdEyesLink. Import it from the package's samples and add it.", this);
            enabled = false;
        }

        protected void OnDisable()
        {
            if (link != null)
                Detach();
        }
    }
}
